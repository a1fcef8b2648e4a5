#include "support/optical_bench.h"
#include "support/suite.h"

namespace kiloloop::test {

class LightTest : public QObject {
    Q_OBJECT

    using Sensor = BenchDesign::Sensor;

    static void addSensors() {
        QTest::addColumn<BenchDesign>("design");
        QTest::addColumn<double>("sky");
        const auto row = [](const char* name, BenchDesign design, double sky) {
            if (design.sensor == Sensor::Shack) design.side = 6;
            QTest::newRow(name) << design << sky;
        };
        row("spots, no threshold", {.sensor = Sensor::Shack}, 0);
        row("spots, threshold of two sigma", {.sensor = Sensor::Shack, .threshold = 6}, 0);
        row("spots, high threshold", {.sensor = Sensor::Shack, .threshold = 40}, 0);
        row("spots under a bright sky", {.sensor = Sensor::Shack, .threshold = 9}, 60);
        row("spots with no dark", {.sensor = Sensor::Shack, .dark = false}, 0);
        row("pixels", {}, 0);
        row("pixels, normalised, bias drifted", {.normalize = true}, 1);
        row("pixels under a bright sky", {.normalize = true}, 400);
        row("pixels with no dark", {.dark = false}, 150);
    }

private slots:
    void initTestCase_data() { addPlacements(); }

    void aLostStarOpensTheLoopBeforeADarkFrameMovesTheMirror_data() { addSensors(); }
    void aLostStarOpensTheLoopBeforeADarkFrameMovesTheMirror() {
        QFETCH(const BenchDesign, design);
        QFETCH(const double, sky);
        OpticalBench bench{design};
        bench.start();
        bench.close(40);
        bench.light = 0;
        bench.sky = sky;
        QCOMPARE(bench.step(10), 0);
        await([&] { return !bench.closed(); }, "the loop to open");
        VERIFY_CONTAINS(bench.reason(), "low flux");
    }

    void closingInTheDarkMovesNothing_data() { addSensors(); }
    void closingInTheDarkMovesNothing() {
        QFETCH(const BenchDesign, design);
        QFETCH(const double, sky);
        OpticalBench bench{design};
        bench.light = 0;
        bench.sky = sky;
        bench.start();
        VERIFY_REFUSED(bench.site.ask("close"), "looks dark");

        // After a restart it has seen no frame, so the first one decides.
        bench.site.ask("stop");
        bench.site.ask("start");
        bench.site.ask("close");
        QCOMPARE(bench.step(10), 0);
        await([&] { return !bench.closed(); }, "the loop to open");
        VERIFY_CONTAINS(bench.reason(), "low flux");
        bench.light = 1;
        bench.sky = 0;
        bench.step(1);
        bench.close(60);
        VERIFY_BELOW(bench.residualRms(), 0.05);
    }

    void patternsOfBiasAndSkyDoNotPassForSpots() {
        const std::array<float (*)(int, int), 3> patterns{
            [](int x, int) { return std::array{0.0F, 15.0F, 5.0F, 20.0F}[x / 12]; },
            [](int x, int y) { return static_cast<float>(4 * x + 2 * y); },
            [](int x, int y) { return std::hypot(x % 8 - 3.5, y % 8 - 3.5) < 3.7 ? 60.0F : 0.0F; }}; // A field stop.
        for (const auto pattern : patterns) {
            OpticalBench bench{{.sensor = Sensor::Shack, .side = 6}};
            bench.start();
            bench.close(30);
            for (int i = 0; i < 48 * 48; ++i) bench.strayLight.push_back(pattern(i % 48, i / 48));
            bench.light = 0;
            QCOMPARE(bench.step(10), 0);
            VERIFY_CONTAINS(bench.reason(), "low flux");
            VERIFY_REFUSED(bench.site.ask("close"), "looks dark");
        }
    }

    void aFlashIsRiddenOutAndSpotsUnderTheThresholdAreLowFlux() {
        OpticalBench bench{{.sensor = Sensor::Shack, .side = 6, .threshold = 400}};
        bench.start();
        bench.close(30);
        bench.send(Values(48UL * 48, 65535));
        bench.step(10);
        QVERIFY(bench.closed());
        bench.light = 0.3;
        await([&] { return bench.step(1) == 0 && !bench.closed(); }, "the loop to open");
        VERIFY_CONTAINS(bench.reason(), "low flux");
    }

    void aFaintStarInThinCloudIsStillCorrected() {
        for (const BenchDesign& design :
             {BenchDesign{.sensor = Sensor::Shack, .actuators = 4, .side = 6, .threshold = 6},
              BenchDesign{.actuators = 4, .side = 48, .normalize = true}}) {
            OpticalBench bench{design};
            bench.light = 0.03;
            bench.wind = 0;
            bench.air.assign(4, 0.3F);
            bench.start("gain = 0.05");
            bench.close(100);
            bench.light *= 0.5;
            bench.step(150);
            QVERIFY2(bench.closed(), qPrintable(bench.reason()));
            VERIFY_BELOW(bench.residualRms(), 0.15);
        }
    }

    void forceOverridesTheLookButNotMinFlux() {
        OpticalBench bench;
        bench.light = 0.05; // Far under the reference's.
        bench.start("gain = 0.01");
        VERIFY_REFUSED(bench.site.ask("close"), "--force");
        bench.site.ask("close", {{"force", true}});
        bench.step(20);
        QVERIFY(bench.closed());
        bench.site.set({{"min_flux", 2 * bench.site.status()["flux"].toDouble()}});
        QCOMPARE(bench.step(1), 0);
        VERIFY_CONTAINS(bench.reason(), "low flux");
        VERIFY_REFUSED(bench.site.ask("close", {{"force", true}}), "min_flux");
    }

    void theLightReachesAControlLoopBehindAnExtractLoop() {
        OpticalBench bench{{.normalize = true}};
        Values identity(25UL * 25);
        for (std::size_t i = 0; i < 25; ++i) identity[26 * i] = 1;
        bench.site.writeImage("identity.fits", {25, 25}, identity);
        bench.site.start(
            "[[loop]]\nkind = 'extract'\ninput = 'in'\noutput = 'modal'\nmatrix = 'cal/matrix.fits'\n"
            "dark = 'dark.fits'\nreference = 'reference.fits'\nnormalize = true\ndevices = 'cpu'\n" +
            qt(mainLoop("control",
                        "matrix = 'identity.fits'\nmodes = 'cal/modes.fits'\nstroke = 1\nstale_seconds = 100"))
                .replace("'in'", "'modal'")
                .toStdString());
        bench.site.ask("close");
        for (int frame = 0; frame < 20; ++frame) bench.site.step(bench.frame());
        const Values held = bench.mirror();
        bench.light = 0;
        bench.sky = 2;
        QCOMPARE(bench.site.step(bench.frame()), held);
        VERIFY_CONTAINS(bench.site.status()["opened_because"].toString(), "low flux");
    }
};

[[maybe_unused]] const bool kLight = registerSuite<LightTest>("light", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "light_test.moc"
