#include "realtime/telemetry.h"
#include "ui/models/loop_facts.h"
#include "ui/models/ring_watch.h"
#include "ui/trends/trend_source.h"

namespace kiloloop::ui {
namespace {

class LiveTrends final : public TrendSource {
public:
    TrendNews gather(const EngineStatus& status, const QStringList& streams) override {
        TrendNews news;
        const double now = unixSeconds();
        const auto note = [&](const QString& name, std::optional<double> value) {
            if (value) news.emplace_back(name, TrendPoint::of(now, *value));
        };
        std::map<std::string, Watched> before = std::exchange(m_watched, {});
        const auto follow = [&](const std::string& stream, std::size_t element) -> const Watched& {
            m_watched.insert(before.extract(stream));
            return m_watched[stream].catchUp(status.streamDir, stream, element, now);
        };
        for (const LoopSummary& loop : status.loops) {
            const ControlStatus control = loop.control.value_or(ControlStatus{});
            note(trendName(loop.name, "residual"), control.residualRms);
            note(trendName(loop.name, "flux"), control.flux);
            note(trendName(loop.name, "stroke"), strokeUsedBy(loop));
            news.emplace_back(trendName(loop.name, "latency"),
                              follow(ringName(loop.name, Ring::Timing), timing_record::kLatency).fresh);
        }
        if (status.simulator) note(trendName({}, "Strehl"), status.simulator->strehl);
        for (const QString& stream : streams) {
            // A stream that is seldom written keeps its value meanwhile.
            const Watched& watched = follow(stream.toStdString(), 0);
            if (watched.fresh.count != 0) news.emplace_back(stream, watched.fresh);
            if (watched.fresh.count == 0) note(stream, watched.last);
        }
        return news;
    }

private:
    struct Watched {
        const Watched& catchUp(const std::string& folder, const std::string& stream, std::size_t element, double now) {
            if (ring.aim(folder, stream, element == 0 ? RingFollower::From::Oldest : RingFollower::From::Now))
                last.reset();
            fresh = {};
            ring.catchUp([&](std::span<const double> values, double /*acquired*/) {
                if (element < values.size() && std::isfinite(values[element]))
                    fresh.add(TrendPoint::of(now, last.emplace(values[element])));
            });
            return *this;
        }

        RingWatch ring;
        TrendPoint fresh;
        std::optional<double> last;
    };

    std::map<std::string, Watched> m_watched;
};

} // namespace

std::unique_ptr<TrendSource> liveTrends() {
    return std::make_unique<LiveTrends>();
}

} // namespace kiloloop::ui
