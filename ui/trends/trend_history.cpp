#include "ui/trends/trend_history.h"

#include <algorithm>
#include <cmath>

namespace kiloloop::ui {
namespace {

/// The spans are fixed in time, so that a plot slides without shimmering.
void addTo(auto& points, const TrendPoint& point, double seconds) {
    const bool later = points.empty() || std::floor(point.time / seconds) > std::floor(points.back().time / seconds);
    later ? points.push_back(point) : points.back().add(point);
}

} // namespace

void TrendPoint::add(const TrendPoint& other) {
    if (count == 0) *this = {other.time, other.mean, other.lowest, other.highest, 0};
    count += other.count;
    mean += (other.mean - mean) * other.count / count;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
}

void TrendHistory::Level::add(const TrendPoint& point) {
    addTo(points, point, seconds);
    if (points.size() > capacity) points.pop_front();
}

void TrendHistory::add(const TrendPoint& point) {
    if (!std::isfinite(point.mean) || point.count == 0) return;
    m_fine.add(point);
    m_coarse.add(point);
}

std::vector<TrendPoint> TrendHistory::between(double from, double to, int spans) const {
    const bool fineReaches = m_fine.points.size() < m_fine.capacity || m_fine.points.front().time <= from;
    const Level& level = fineReaches ? m_fine : m_coarse;
    const double span = std::max((to - from) / std::max(spans, 1), level.seconds);
    std::vector<TrendPoint> points;
    for (auto point = std::ranges::lower_bound(level.points, from, {}, &TrendPoint::time);
         point != level.points.end() && point->time <= to; ++point) {
        if (!points.empty() && point->time > points.back().time + std::max(3 * span, 2.0))
            points.push_back({.time = points.back().time + span});
        addTo(points, *point, span);
    }
    return points;
}

} // namespace kiloloop::ui
