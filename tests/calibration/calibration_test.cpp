#include "calibration/inverting/inversion.h"
#include "calibration/measuring/response.h"
#include "core/text.h"
#include "image/fits.h"
#include "support/site.h"
#include "support/stepped_simulator.h"
#include "support/suite.h"

namespace kiloloop::test {

class CalibrationTest : public QObject {
    Q_OBJECT

    static ImageSource source(const Path& file) { return ImageSource::parse(file.string(), {}); }
    static Response measure(Site& site, const char* mirror, double amplitude, bool zonal = false,
                            const Progress& progress = {}) {
        PokingBench bench{site.streams(),
                          std::array{CameraSpec::ofStream(site.streams(), "sensor", {}, {})},
                          {mirror, amplitude},
                          progress};
        return measureResponse(bench, {zonal}, progress);
    }

    static double simulated(Site& site, const char* figure) {
        return site.ask("status")["simulator"].toObject()[figure].toDouble();
    }

    /// The means once the loops have settled.
    static Plant::Quality stepSimulator(Site& site) {
        SteppedSimulator simulator{site.engine()};
        simulator.run(100);
        return simulator.run(600);
    }

private slots:
    void kalaoKeeps114ModesWhoseResponsesGiveUnitVectors() {
        REQUIRE_SAMPLE(data, "data/ao/kalao");
        const Inversion inversion{
            StreamFolder{"/"},
            {source(data / "respM.fits"), source(data / "WFSmask.fits"), source(data / "DMmaskCTRL.fits")},
            {},
            {}};
        QCOMPARE(inversion.modesKept(0.1), 114U);
        QCOMPARE(inversion.singularValues()[0], 0.02709085F);
        const Image response = readImage(data / "respM.fits");
        const auto [matrix, modes] = inversion.inverse({0.1});
        QCOMPARE(modes.shape, (Shape{12, 12, 114}));
        for (std::size_t mode = 0; mode < 114; ++mode) {
            Values unit(114);
            unit[mode] = 1;
            const Exact frame = expanded(response.values, exact(std::span{modes.values}.subspan(144 * mode, 144)));
            VERIFY_BELOW(relativeError(unit, extracted(matrix.values, frame)), 1e-4);
        }
    }

    void aRealPlantIsRecoveredAndItsResidualCutFivefold_data() {
        QTest::addColumn<QString>("file");
        QTest::newRow("KalAO") << "kalao/respM.fits";
        if (!kSanitized) QTest::newRow("AO3k") << "ao3k-nirpyr/respM.fits.fz";
    }
    void aRealPlantIsRecoveredAndItsResidualCutFivefold() {
        QFETCH(const QString, file);
        REQUIRE_SAMPLE(plant, "data/ao/" + file.toStdString());
        Site site;
        site.start(fmt::format("[simulator]\nresponse = '{}'", plant.string()));
        QCOMPARE(
            site.run({"measure", "--mirror", "mirror", "--sensor", "sensor", "--amplitude", "0.05", "--out", "r.fits"})
                .status,
            0);
        VERIFY_BELOW(1 - correlation(readImage(site.file("r.fits")).values, readImage(plant).values), 0.01);
        QCOMPARE(site.run({"invert", "r.fits", "--out", "cal"}).status, 0);
        site.start("[[loop]]\nname = 'main'\nkind = 'control'\ninput = 'sensor'\noutput = 'mirror'\nmatrix = "
                   "'cal/matrix.fits'\n"
                   "modes = 'cal/modes.fits'\nstroke = 10\ndevices = 'cpu'\nstale_seconds = 100");
        const double open = stepSimulator(site).residualRms;
        site.ask("close");
        const double closed = stepSimulator(site).residualRms;
        qInfo("The residual falls %.1f-fold.", open / closed);
        VERIFY_BELOW(closed, open / 5);
        VERIFY_REFUSED(measure(site, "mirror", 1), "closed loop");
    }

    void anyDelayIsFoundAndTheMirrorIsLeftAsItWas() {
        for (const unsigned delay : {1, 4, 14}) {
            Site site;
            const Values plant = randomValues(30UL * 5, 1);
            site.writeImage("plant.fits", {6, 5, 5}, plant);
            site.start(fmt::format(
                "[simulator]\nresponse = 'plant.fits'\nturbulence = 0\nrate_hz = 2000\ndelay_frames = {}", delay));
            const Values rest{0.1F, 0.2F, -0.3F, 0, 1};
            StreamWriter{site.streams(), "mirror"}.publish<float>(rest);
            const Response response = measure(site, "mirror", 0.5, delay == 4);
            VERIFY_BELOW(std::abs(response.step->delay - delay), 0.1);
            QCOMPARE(response.step->settling, delay);
            VERIFY_BELOW(relativeError(response.stack.values, exact(plant)), 0.01);
            QCOMPARE(site.read("mirror"), rest);

            std::atomic<bool> cancelled{false};
            const Progress halfway{[&](double fraction, std::string_view) { cancelled = fraction > 0.3; }, &cancelled};
            VERIFY_REFUSED(measure(site, "mirror", 0.5, false, halfway), "Cancelled");
            QCOMPARE(site.read("mirror"), rest);
        }
    }

    void aSensorThatDoesNotSeeTheMirrorIsReported() {
        Site site;
        site.writeImage("plant.fits", {50, 4}, randomValues(200, 1));
        site.start("[simulator]\nresponse = 'plant.fits'\nrate_hz = 5000\nturbulence = 0");
        site.create("unplugged", {4});
        VERIFY_REFUSED(measure(site, "unplugged", 1), "did not follow");
    }

    void aSecondSimulatorLeavesTheFirstsMirrorAlone() {
        Site site;
        site.start("[simulator]\nrate_hz = 10");
        const Stream mirror{site.streams(), "mirror", Stream::Access::Look};
        site.writeText("second.toml", "[simulator]\nsensor = 'other'");
        const Outcome second = site.run({"--no-gui", "second.toml", "--seconds", "0"});
        QCOMPARE(second.status, 2);
        VERIFY_CONTAINS(second.errors, "another engine's simulator");
        QVERIFY(!mirror.stale());
    }

    void theDemoCalibratesItselfAndSharpensTheStar() {
#ifdef KILOLOOP_SANITIZED
        QSKIP("The simulator cannot keep its rate under a sanitizer.");
#endif
        Site site;
        site.engine().startDemo();
        const Path folder = site.engine().snapshot().folder.path();
        await([&] { return simulated(site, "strehl") > 0.6 && site.status("ao")["closed"].toBool(); },
              "the loop to close");
        VERIFY_BELOW(0.6, stepSimulator(site).strehl.value_or(0));
        site.ask("open", {{"loop", "ao"}});
        VERIFY_BELOW(stepSimulator(site).strehl.value_or(1), 0.2);
        site.engine().endDemo();
        QVERIFY(!std::filesystem::exists(folder));
    }
};

[[maybe_unused]] const bool kCalibration = registerSuite<CalibrationTest>("calibration");

} // namespace kiloloop::test

#include "calibration_test.moc"
