#include "realtime/telemetry.h"
#include "service/playback/playback.h"
#include "ui/models/loop_facts.h"
#include "ui/trends/trend_source.h"

#include <numeric>

namespace kiloloop::ui {
namespace {

using Measure = std::function<double(std::span<const double>)>;

double rmsOf(std::span<const double> values) {
    return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                     static_cast<double>(values.size()));
}

class RecordedTrends final : public TrendSource {
public:
    explicit RecordedTrends(const Playback& playback) : m_playback(playback) {}

    TrendNews gather(const EngineStatus& status, const QStringList& streams) override {
        // Every frame's latency is read, so that no late one is lost. The larger rings are only sampled.
        constexpr std::size_t kSampled = 16;
        for (const LoopSummary& loop : status.loops) {
            want(trendName(loop.name, "latency"), ringName(loop.name, Ring::Timing), SIZE_MAX,
                 [](auto record) { return record[timing_record::kLatency]; });
            want(trendName(loop.name, "residual"), ringName(loop.name, Ring::Residual), kSampled, rmsOf);
            const std::optional<Bounds> bounds = strokeBoundsOf(loop);
            if (!bounds) continue;
            want(trendName(loop.name, "stroke"), ringName(loop.name, Ring::Out), kSampled,
                 [stroke = *bounds](auto shape) {
                     const auto [lowest, highest] = std::ranges::minmax(shape);
                     return 1 + 2 * std::max(highest - stroke.high, stroke.low - lowest) / stroke.range();
                 });
        }
        for (const QString& stream : streams)
            want(stream, stream.toStdString(), kSampled, [](auto values) { return values[0]; });

        TrendNews news;
        const Instant enough = Clock::now() + 200ms;
        for (bool more = true; more && Clock::now() < enough;) {
            more = false;
            for (auto& [name, figure] : m_figures) {
                if (figure.readUpTo >= figure.end) continue;
                news.emplace_back(name, readNext(figure));
                more = true;
            }
        }
        return news;
    }

private:
    struct Figure {
        RecordedStream frames;
        std::size_t sampled;
        Measure measure;
        double readUpTo = std::nextafter(frames.begin(), 0);
        double end = frames.end();
    };

    void want(const QString& name, const std::string& stream, std::size_t sampled, const Measure& measure) {
        const auto files = m_playback.files().find(stream);
        if (files != m_playback.files().end() && !m_figures.contains(name))
            m_figures.emplace(name, Figure{RecordedStream{files->second}, sampled, measure});
    }

    TrendPoint readNext(Figure& figure) const {
        const double step = std::clamp((m_playback.end() - m_playback.begin()) / 3000, 0.25, 10.0);
        const double from = std::exchange(figure.readUpTo, figure.readUpTo + step);
        TrendPoint point;
        figure.frames.visit(from, figure.readUpTo, figure.sampled, [&](const RecordedFrame& frame) {
            point.add(TrendPoint::of(frame.time - m_playback.clockOffset(), figure.measure(frame.values)));
        });
        return point;
    }

    const Playback& m_playback;
    std::map<QString, Figure> m_figures;
};

} // namespace

std::unique_ptr<TrendSource> recordedTrends(const Playback& playback) {
    return std::make_unique<RecordedTrends>(playback);
}

} // namespace kiloloop::ui
