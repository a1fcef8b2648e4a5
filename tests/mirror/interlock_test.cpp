#include "stream/stream_images.h"
#include "support/optical_bench.h"
#include "support/suite.h"

namespace kiloloop::test {

class InterlockTest : public QObject {
    Q_OBJECT

    static constexpr float kMaxStep = 0.2001F;

private slots:
    void initTestCase_data() { addPlacements(); }

    void aDivergingLoopOpensAndGoesBackInSteps_data() {
        QTest::addColumn<QString>("keys");
        QTest::addColumn<int>("sickModes");
        QTest::addColumn<double>("factor");
        QTest::newRow("gain too high") << "" << 25 << 4.0;
        QTest::newRow("gain far too high") << "" << 25 << 30.0;
        QTest::newRow("wrong sign") << "" << 25 << -1.0;
        QTest::newRow("wrong sign within limit") << "limit = 0.5" << 25 << -1.0;
        QTest::newRow("wrong sign in one mode") << "" << 1 << -1.0;
        QTest::newRow("wrong sign in one mode within limit") << "limit = 0.3" << 1 << -1.0;
        QTest::newRow("one unstable mode within limit") << "limit = 0.35" << 1 << 5.0;
    }
    void aDivergingLoopOpensAndGoesBackInSteps() {
        QFETCH(const QString, keys);
        QFETCH(const int, sickModes);
        QFETCH(const double, factor);
        OpticalBench bench;
        bench.wind = 0.001;
        bench.start(keys.toStdString());
        bench.close(200);
        const Values good = bench.mirror();
        QJsonArray gains;
        for (int mode = 0; mode < 25; ++mode) gains.append(mode < sickModes ? factor : 1);
        bench.site.ask("gains", {{"gains", gains}, {"force", true}});
        VERIFY_BELOW(bench.stepUntilOpen(400), 300);
        bench.site.awaitEvent("back to its last good command");
        bench.step(12);
        VERIFY_BELOW(largestDifference(bench.mirror(), good), 0.08);
        const Image commands = copyRing({bench.site.streams(), "main_out", Stream::Access::Look}).decoded();
        VERIFY_BELOW(largestDifference(std::span{commands.values}.subspan(25), commands.values), kMaxStep);
    }

    void aFrameThatBothDivergesAndRepeatsDoesNotEndTheWayBack() {
        LoopSwitch loopSwitch;
        const FrameCadence cadence;
        Interlocks interlocks{loopSwitch, cadence, 1, 4};
        const Values mirror(4);
        interlocks.setLimits({}, {-1, 1});
        interlocks.arm(mirror, false, {});
        QVERIFY(loopSwitch.close(Clock::now()));
        // Noise, and then three frames that hardly change.
        for (unsigned frame = 0; frame < 23; ++frame) {
            QVERIFY(loopSwitch.closed());
            const bool last = frame == 22;
            const ControlActivity activity{
                .residual = 1, .changeOfAll = frame < 20 ? 1 : 1e-9, .divergingFor = last ? 5U : 0U};
            interlocks.noteCommand(randomValues(4, frame), {.activity = activity, .violent = last}, mirror, 0);
        }
        QCOMPARE(loopSwitch.reason(), OpenReason::Diverged);
        QVERIFY(loopSwitch.returning());
    }

    void lastingSaturationOpensItAndTheMirrorGoesBackWithNoMoreFrames() {
        OpticalBench bench;
        bench.start();
        bench.close();
        const Values good = bench.mirror();
        for (std::size_t i = 0; i < 12; ++i) bench.air[i] += 1.6F;
        VERIFY_BELOW(bench.stepUntilOpen(200), 150);
        VERIFY_CONTAINS(bench.reason(), "saturation");
        await([&] { return largestDifference(bench.mirror(), good) < 0.1; }, "the mirror to go back");
    }

    void aHardNightIsNoDivergence() {
        OpticalBench bench;
        Values limits(25, 5);
        std::fill_n(limits.begin(), 3, 0.01);
        bench.site.writeImage("limits.fits", {25}, limits);
        bench.start("gain = 0.5\nlimit = 'limits.fits'");
        bench.close();
        bench.wind = 0.022;
        bench.vibration = 0.1;
        QCOMPARE(bench.stepUntilOpen(1200), 1200U);
    }

    void aDisturbanceThatPinsOneActuatorIsNoDivergence() {
        for (const int frames : {1, 200}) {
            OpticalBench bench;
            bench.start();
            bench.close();
            for (int frame = 0; frame < frames; ++frame, bench.step(1))
                bench.air[7] += 2.0F / static_cast<float>(frames);
            QCOMPARE(bench.stepUntilOpen(300), 300U);
            QCOMPARE(bench.mirror()[7], -1);
        }
    }

    void aHotPixelCostsOneBoundedStepAndAnEvent() {
        OpticalBench bench;
        bench.start();
        bench.close();
        for (const std::size_t pixel : {210, 0}) { // In the pupil, and in the background that the light is judged by.
            Values frame = bench.frame();
            frame[pixel] = 20000;
            bench.send(frame);
            bench.step(30);
        }
        VERIFY_BELOW(0.19, bench.largestStep);
        VERIFY_BELOW(bench.largestStep, kMaxStep);
        QVERIFY(bench.closed());
        VERIFY_BELOW(bench.residualRms(), 0.03);
        bench.site.awaitEvent("max_step");
    }

    void aStepIsScaledWholeWithItsStateAndAHugeOneCostsNothing() {
        for (const char* limit : {"", "limit = 0.9"}) {
            Site site;
            site.writeImage("cm.fits", {2, 2}, Values{1, 0, 0, 1});
            site.create("in", {2});
            site.start(mainLoop(
                "control",
                std::string{
                    "matrix = 'cm.fits'\nmodes = 'cm.fits'\nstroke = 1\ngain = 1\nleak = 0\nstale_seconds = 100\n"} +
                    limit));
            site.ask("close");
            VERIFY_BELOW(relativeError(site.step(Values{-0.8F, 0.4F}), {0.2, -0.1}), 1e-6);
            VERIFY_BELOW(relativeError(site.read("main_applied"), {0.2, -0.1}), 1e-6);
            for (const float huge : {1e30F, -2.5F}) site.step(Values{huge, 0});
            QCOMPARE(site.status()["rejected"], 2);
            VERIFY_BELOW(relativeError(site.step(Values{0.1F, 0}), {0.1, -0.1}), 1e-6);
            site.set({{"max_step", "none"}});
            VERIFY_BELOW(relativeError(site.step(Values{0.7F, 0}), {-0.6, -0.1}), 1e-6);
        }
    }

    void aCorruptPixelCostsNothingEvenWhenNormalisingTamesIt() {
        OpticalBench bench{{.normalize = true}};
        bench.site.create("in", {20, 20});
        bench.start("gain = 0.02");
        bench.close(10);
        for (const float huge : {1e30F, -1e30F}) {
            const Values held = bench.mirror();
            Values frame = bench.frame();
            frame[210] = huge;
            bench.send(frame);
            QCOMPARE(bench.mirror(), held);
        }
        QVERIFY(bench.closed());
    }

    void aFrozenCameraIsStale() {
        for (const BenchDesign& design :
             {BenchDesign{}, BenchDesign{.sensor = BenchDesign::Sensor::Shack, .side = 6}}) {
            OpticalBench bench{design};
            bench.start();
            bench.close();
            const Values frame = bench.frame();
            bench.send(frame);
            bench.send(frame); // Some cameras send a frame twice.
            const Values held = bench.mirror();
            for (unsigned repeat = 0; repeat < Interlocks::kFrozenFrames; ++repeat) bench.send(frame);
            QCOMPARE(bench.mirror(), held);
            VERIFY_CONTAINS(bench.reason(), "stale");
            VERIFY_REFUSED(bench.site.ask("close"), "stopped changing");
            bench.step(1);
            bench.close(10);
        }
    }

    void soIsAFrozenImageThatCarriesACounter() {
        OpticalBench bench;
        bench.start();
        bench.close();
        Values frame = bench.frame();
        for (int repeat = 0; repeat < 5; ++repeat, ++frame[210]) bench.send(frame);
        VERIFY_CONTAINS(bench.reason(), "stale");
    }

    void aCameraThatWasFrozenFromTheStartIsFoundBeforeTheStroke() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.create("in", {1});
        site.start(mainLoop("control", "matrix = 'cm.fits'\nstroke = 1\nstale_seconds = 100"));
        site.ask("close");
        for (int frame = 0; frame < 40; ++frame) site.step(Values{0.1F});
        VERIFY_CONTAINS(site.status()["opened_because"].toString(), "stale");
        VERIFY_BELOW(std::abs(site.read("out")[0]), 0.3);
    }

    void emptyCellsAreNotSaturatedActuators() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.writeImage("modes.fits", {3, 1, 1}, Values{0, 1, 0});
        site.writeImage("offset.fits", {3}, Values{0, 0.5, 0});
        site.create("in", {1});
        site.create("out", {3}).publish<float>(Values{0, 0.5, 0});
        site.start(mainLoop("control", "matrix = 'cm.fits'\nmodes = 'modes.fits'\noffset = 'offset.fits'\nstroke = "
                                       "[0.1, 0.9]\nstale_seconds = 100"));
        site.ask("close");
        for (const float noise : randomValues(200, 1, 0.001F)) site.step(Values{site.read("out")[1] - 0.7F + noise});
        QVERIFY(site.status()["closed"].toBool());
        QCOMPARE(site.status()["saturated"], 0);
        VERIFY_BELOW(std::abs(site.status()["stroke_used"].toDouble() - 0.48), 0.03);
    }

    void whatTheMirrorHoldsOutsideTheModesStaysUntilZero() {
        OpticalBench bench;
        bench.invert("few", 0, 0.85);
        const Values flat = randomValues(25, 2, 0.4F);
        bench.site["out"].publish<float>(flat);
        bench.start("matrix = 'few/matrix.fits'\nmodes = 'few/modes.fits'\ngain = 0\nleak = 0\nlimit = 0.05");
        VERIFY_BELOW(bench.site.status()["modes"].toInt(), 20);
        VERIFY_CONTAINS(bench.site.ask("close")["warnings"].toArray()[0].toString(), "stays until 'zero'");
        VERIFY_BELOW(bench.step(20), 1e-5);
        bench.site.set({{"leak", 0.2}});
        bench.step(100);
        const Values outside = bench.mirror();
        VERIFY_BELOW(0.1, largestDifference(outside, Values(25)));
        VERIFY_BELOW(largestDifference(bench.site.read("main_applied"), Values(25)), 1e-5);
        bench.site.ask("open");
        bench.site.ask("close");
        VERIFY_BELOW(bench.step(50), 1e-5);
        bench.site.ask("zero");
        bench.step(5);
        QCOMPARE(bench.mirror(), Values(25));
    }

    void whatAChangeOfModesLeavesOverLeaksAway() {
        OpticalBench bench;
        bench.invert("few", 0, 0.85);
        bench.start();
        bench.close();
        bench.site.set({{"gain", 0}, {"leak", 0.05}, {"matrix", "few/matrix.fits"}, {"modes", "few/modes.fits"}});
        Exact expected = exact(bench.mirror());
        for (int frame = 0; frame < 20; ++frame) {
            bench.step(1);
            for (double& value : expected) value *= 0.95;
            VERIFY_BELOW(relativeError(bench.mirror(), expected), 1e-4);
        }
    }

    void aMirrorBeyondItsStrokeRefusesEvenAForcedClose() {
        OpticalBench bench;
        bench.start();
        for (const float value : {1.5F, NAN}) {
            bench.site["out"].publish<float>(Values(25, value));
            VERIFY_REFUSED(bench.site.ask("close", {{"force", true}}), "beyond the stroke");
        }
        bench.site.ask("zero");
        bench.close(10);
    }

    void statusShowsHealth() {
        OpticalBench bench;
        bench.start();
        QJsonObject status = bench.site.status();
        VERIFY_BELOW(std::abs(status["residual_rms"].toDouble() / bench.residualRms() - 1), 0.2);
        const Values frame = bench.frame();
        const double flux =
            std::reduce(frame.begin(), frame.end(), 0.0) - std::reduce(bench.bias.begin(), bench.bias.end(), 0.0);
        VERIFY_BELOW(std::abs(status["flux"].toDouble() / flux - 1), 0.01);
        QCOMPARE(status["stroke_used"], 0);
        VERIFY_CONTAINS(qt(bench.site.statusLines()[0]), "% of the stroke used");

        bench.site.awaitEvent("fallen silent");
        VERIFY_CONTAINS(qt(bench.site.statusLines()[0]), "silent");
        await([&] { return bench.site.status()["residual_rms"].isNull(); }, "the figures to expire");
        Values railed(25);
        std::fill_n(railed.begin(), 5, -1);
        bench.site["out"].publish<float>(railed);
        await(
            [&] {
                bench.step(1);
                return !(status = bench.site.status())["input_silent"].toBool();
            },
            "frames to be seen");
        QCOMPARE(status["stroke_used"], 1);
        QCOMPARE(status["saturated"].toDouble(), 0.2);
    }
};

[[maybe_unused]] const bool kInterlock = registerSuite<InterlockTest>("interlock", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "interlock_test.moc"
