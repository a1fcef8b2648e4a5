#pragma once

#include <QString>

#include <deque>
#include <vector>

namespace kiloloop::ui {

/// The values of one figure around one time.
struct TrendPoint {
    void add(const TrendPoint& other);
    static TrendPoint of(double time, double value) { return {time, value, value, value, 1}; }

    double time = 0;
    double mean = 0;
    double lowest = 0;
    double highest = 0;
    double count = 0;
};

/// One figure over a day, in a fixed amount of memory: finely for the last quarter of an hour, and coarsely before
/// that. The extremes are never averaged away.
class TrendHistory {
public:
    /// In the order of time. A value that is not finite is passed over.
    void add(const TrendPoint& point);
    /// One for each of that many equal spans that has any. A point with a count of 0 marks a gap.
    std::vector<TrendPoint> between(double from, double to, int spans) const;
    std::size_t size() const { return m_fine.points.size() + m_coarse.points.size(); }

private:
    struct Level {
        void add(const TrendPoint& point);

        double seconds;
        std::size_t capacity;
        std::deque<TrendPoint> points;
    };

    Level m_fine{0.25, 3600};
    Level m_coarse{10, 8640};
};

/// New points, each with its figure's name.
using TrendNews = std::vector<std::pair<QString, TrendPoint>>;

/// The name of a loop's figure: residual, flux, stroke or latency.
inline QString trendName(const std::string& loop, const char* figure) {
    return QString::fromStdString(loop) + '/' + figure;
}

} // namespace kiloloop::ui
