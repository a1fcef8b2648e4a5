#include "support/optical_bench.h"
#include "support/suite.h"

namespace kiloloop::test {

/// A loop that tunes itself, on a bench with noise and delay, under a fault every 10,000 frames. Time is stepped, so a
/// seed gives the same faults on any host. scripts/soak runs it for longer.
class SteppedSoakTest : public QObject {
    Q_OBJECT

    static constexpr std::size_t kFramesBetweenFaults = 10'000;

    static void sendOnce(OpticalBench& bench, const std::function<void(Values&)>& spoil) {
        Values frame = bench.frame();
        spoil(frame);
        bench.send(frame);
    }

    static void requireOpening(OpticalBench& bench, std::size_t within, const char* reason) {
        bench.stepUntilOpen(within);
        QVERIFY2(!bench.closed(), reason);
        VERIFY_CONTAINS(bench.reason(), reason);
    }

    static void strike(OpticalBench& bench, std::uint64_t bits) {
        constexpr unsigned kKinds = 8;
        const std::size_t pixel = bits / kKinds % bench.bias.size();
        switch (bits % kKinds) {
        case 0: return sendOnce(bench, [&](Values& frame) { frame[pixel] = NAN; });
        case 1: return sendOnce(bench, [&](Values& frame) { frame[pixel] = 1e30F; });
        case 2: return sendOnce(bench, [&](Values& frame) { frame[pixel] += 30'000; });
        case 3: VERIFY_REFUSED(bench.site.set({{"gain", 30}}), "max_gain"); return;
        case 4: return bench.site.set({{"matrix", "cal/matrix.fits"}, {"modes", "cal/modes.fits"}});
        case 5: {
            const Values held = bench.mirror();
            bench.light = 0;
            requireOpening(bench, 10, "flux");
            bench.light = 1;
            QCOMPARE(bench.mirror(), held);
            return;
        }
        case 6: {
            const Values frozen = bench.frame();
            for (int sent = 0; sent < 20; ++sent) bench.send(frozen);
            return requireOpening(bench, 0, "stopped changing");
        }
        default:
            bench.opticalGain = -1;
            requireOpening(bench, 3000, "");
            bench.opticalGain = 1;
        }
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void everyFaultIsMetAndNoHealthyStretchOpensTheLoop() {
        const std::uint64_t seed = qEnvironmentVariableIntValue("KILOLOOP_SOAK_SEED");
        const int faults = std::max(qEnvironmentVariableIntValue("KILOLOOP_SOAK_FAULTS"), kSanitized ? 2 : 16);
        OpticalBench bench{{.actuators = 12, .side = 10, .seed = seed + 1}};
        bench.start("tuning = 'predict'\ndelay = 2");
        bench.close();
        for (int fault = 0; fault < faults; ++fault) {
            strike(bench, randomBits(randomSequence(seed) + fault));
            bench.step(50);
            if (!bench.closed()) bench.close();
            bench.step(kFramesBetweenFaults);
            QVERIFY2(bench.closed(), qPrintable(QString{"After fault %1: %2"}.arg(fault).arg(bench.reason())));
            VERIFY_BELOW(bench.residualRms(), 0.1);
            VERIFY_BELOW(bench.largestStep, 0.2001);
            VERIFY_BELOW(largestMagnitude(bench.mirror()), 1.0001);
            if (QTest::currentTestFailed()) return;
        }
        qInfo("%d faults in %lld frames.", faults, bench.site.status()["frames"].toInteger());
    }
};

[[maybe_unused]] const bool kSteppedSoak = registerSuite<SteppedSoakTest>("stepped_soak");

} // namespace kiloloop::test

#include "stepped_soak_test.moc"
