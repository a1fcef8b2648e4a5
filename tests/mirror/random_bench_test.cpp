#include "core/text.h"
#include "support/optical_bench.h"
#include "support/suite.h"

#include <numbers>

namespace kiloloop::test {

/// KILOLOOP_BENCHES gives the number of benches of each sort, and KILOLOOP_FIRST_BENCH the first one's seed.
class RandomBenchTest : public QObject {
    Q_OBJECT

    /// A bench drawn at random, with a gain that is stable by a wide margin.
    struct Night {
        explicit Night(std::uint64_t seed)
            : draw(randomSequence(seed) + 1'000'000), design(drawDesign(seed)), bench(design) {
            // Without `normalize`, a brighter star is a higher optical gain.
            bench.light = design.normalize || shack() ? between(0.3, 3) : 1;
            bench.opticalGain = between(0.5, 1.1);
            bench.readNoise = between(1, 6);
            bench.wind = between(0, 0.012);
            bench.vibration = chance(0.4) ? between(0, 0.1) : 0;
            critical = 2 * std::sin(std::numbers::pi / (4 * design.delay - 2));
            gain = between(0.15, 0.55) * std::min(critical, 1.2);
        }

        double between(double low, double high) { return std::lerp(low, high, (randomUniform(draw++) + 1) / 2); }
        std::size_t whole(double low, double high) { return static_cast<std::size_t>(between(low, high + 1)); }
        bool chance(double probability) { return between(0, 1) < probability; }
        bool shack() const { return design.sensor == BenchDesign::Sensor::Shack; }

        BenchDesign drawDesign(std::uint64_t seed) {
            const bool spots = chance(0.3);
            const std::size_t side = spots ? whole(4, 6) : whole(20, 28);
            return {.sensor = spots ? BenchDesign::Sensor::Shack : BenchDesign::Sensor::Pixels,
                    .actuators = whole(2, static_cast<double>(spots ? side * side : 64)),
                    .side = side,
                    .delay = static_cast<unsigned>(whole(1, 6)),
                    .seed = seed,
                    .normalize = !spots && chance(0.5),
                    .threshold = between(0, 12)};
        }

        std::string describe(const std::string& keys) const {
            return fmt::format("Seed {}: {}, {} actuators, delay {}, optical gain {:.2f}, light {:.2f}, wind {:.3f}, "
                               "vibration {:.2f}; {}.",
                               design.seed, shack() ? "spots" : "pixels", design.actuators, design.delay,
                               bench.opticalGain, bench.light, bench.wind, bench.vibration,
                               qt(keys).replace('\n', ", ").toStdString());
        }

        std::uint64_t draw;
        BenchDesign design;
        OpticalBench bench;
        double critical = 0;
        double gain = 0;
    };

    static void forEachSeed(const std::function<std::string(std::uint64_t)>& complaintOf) {
#ifdef KILOLOOP_SANITIZED
        const int usual = 10;
#else
        const int usual = onGpu() ? 40 : 200;
#endif
        const int given = qEnvironmentVariableIntValue("KILOLOOP_BENCHES");
        const int first = qEnvironmentVariableIntValue("KILOLOOP_FIRST_BENCH");
        int failures = 0;
        for (int seed = first; seed < first + (given > 0 ? given : usual); ++seed) {
            const std::string complaint = complaintOf(seed);
            if (!complaint.empty()) qWarning("%s", complaint.c_str());
            failures += complaint.empty() ? 0 : 1;
        }
        QCOMPARE(failures, 0);
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void noHealthyLoopOpens() {
        forEachSeed([](std::uint64_t seed) -> std::string {
            Night night{seed};
            OpticalBench& bench = night.bench;
            std::string keys = fmt::format("gain = {:.3f}\nleak = {:.3f}", night.gain, night.between(0, 0.02));
            if (night.chance(0.3)) keys += fmt::format("\nlimit = {:.2f}", night.between(0.7, 1.5));
            if (night.chance(0.2)) keys += fmt::format("\nactive_modes = {}", night.design.actuators / 2);
            bench.start(keys);
            bench.site.ask("close");
            bench.step(300);
            if (night.chance(0.4)) bench.light *= night.between(0.35, 1);
            if (night.chance(0.5)) bench.wind = night.between(0, night.design.actuators < 12 ? 0.012 : 0.018);
            if (night.chance(0.3)) bench.vibration = night.between(0, 0.1);
            bench.stepUntilOpen(700);
            return bench.closed() ? "" : night.describe(keys) + " It opened: " + bench.reason().toStdString();
        });
    }

    void noSickLoopStaysClosed() {
        std::size_t slowest = 0;
        forEachSeed([&](std::uint64_t seed) -> std::string {
            Night night{seed + 500'000};
            OpticalBench& bench = night.bench;
            std::string keys = fmt::format("gain = {:.3f}", night.gain);
            if (night.chance(0.4)) keys += fmt::format("\nlimit = {:.2f}", night.between(0.4, 0.9));
            bench.start(keys);
            const bool midway = night.chance(0.5);
            if (midway) bench.close(200);

            const double factor = night.chance(0.5)
                                      ? -night.between(1, 2)
                                      : night.between(1.4, 3) * night.critical / (night.gain * bench.opticalGain);
            const std::size_t modes = bench.site.status()["modes"].toInteger();
            const std::size_t sick = night.chance(0.5) ? modes : std::min(night.whole(1, 3), modes);
            QJsonArray gains;
            for (std::size_t mode = 0; mode < modes; ++mode) gains.append((mode + seed) % modes < sick ? factor : 1);
            bench.site.ask("gains", {{"gains", gains}, {"force", true}});
            const Values before = bench.mirror();
            bench.site.ask("close");
            const std::size_t frames = bench.stepUntilOpen(500);
            slowest = std::max(slowest, frames);
            const std::string told =
                night.describe(fmt::format("{}\n{} modes times {:.2f}{}", keys, sick, factor, midway ? " midway" : ""));
            if (bench.closed()) return told + " It stayed closed.";
            if (bench.largestStep > 0.2001F) return told + " It made a step beyond max_step.";
            bench.step(12);
            // It may have followed the air for a while before the trouble showed.
            Values moved = bench.mirror();
            for (std::size_t i = 0; i < moved.size(); ++i)
                moved[i] = std::min(std::abs(moved[i] - before[i]), std::abs(moved[i] + bench.air[i]));
            if (std::ranges::max(moved) < 0.45F) return {};
            return fmt::format("{} It opened after {} frames ({}), but holds {:.2f}.", told, frames,
                               bench.reason().toStdString(), std::ranges::max(moved));
        });
        qInfo("The slowest took %zu frames to open.", slowest);
    }
};

[[maybe_unused]] const bool kRandomBench = registerSuite<RandomBenchTest>("random_bench", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "random_bench_test.moc"
