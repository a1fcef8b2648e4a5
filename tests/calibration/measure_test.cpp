#include "calibration/measuring/delay.h"
#include "calibration/measuring/response.h"
#include "image/image_file.h"
#include "support/live_bench.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace kiloloop::test {

class MeasureTest : public QObject {
    Q_OBJECT

    static Outcome run(const Site& site, const QString& command, const QString& options) {
        return site.run(QStringList{command, "--mirror", "out", "--sensor", "in", "--json"} + options.split(' '));
    }

    static PokingBench pokingBench(const Site& site, const Progress& progress) {
        return {site.streams(), std::array{CameraSpec::ofStream(site.streams(), "in", {}, {})}, {"out", 0.3}, progress};
    }

private slots:
    void theDelayIsFoundToATenthOfAFrameAndApartFromTheSettling_data() {
        QTest::addColumn<std::vector<double>>("impulse");
        QTest::addColumn<float>("noise");
        QTest::addColumn<int>("settling");
        std::vector<double> slow{0};
        for (int frame = 0; frame < 60; ++frame) slow.push_back(0.2 * std::pow(0.8, frame));
        QTest::newRow("one") << std::vector<double>{1} << 0.0F << 1;
        QTest::newRow("fractional") << std::vector<double>{0, 0.6, 0.4} << 0.01F << 3;
        QTest::newRow("noisy") << std::vector<double>{0, 0, 0.3, 0.7} << 0.5F << 4;
        QTest::newRow("ringing") << std::vector<double>{0, 1.3, -0.4, 0.1} << 0.01F << 4;
        QTest::newRow("slow") << slow << 0.01F << 15;
    }

    void theDelayIsFoundToATenthOfAFrameAndApartFromTheSettling() {
        QFETCH(const std::vector<double>, impulse);
        QFETCH(const float, noise);
        QFETCH(const int, settling);
        Site site;
        const LiveBench bench{site, {.impulse = impulse, .noise = noise}};
        double delay = 0;
        for (std::size_t j = 0; j < impulse.size(); ++j) delay += static_cast<double>(j + 1) * impulse[j];
        const QJsonDocument found = run(site, "latency", "--amplitude 0.1").json();
        VERIFY_BELOW(std::abs(found["delay_frames"].toDouble() - delay), 0.1);
        QCOMPARE(found["settling_frames"].toInt(), settling);
        QVERIFY(found["rate_hz"].toDouble() > 0);
        QCOMPARE(site.read("out"), Values(16));
    }

    void aSensorThatLagsBeyondReachIsNotTakenForAQuickOne() {
        Site site;
        std::vector<double> impulse(83);
        impulse.back() = 1;
        const LiveBench bench{site, {.impulse = impulse}};
        const Outcome outcome = run(site, "latency", "--amplitude 0.1");
        QVERIFY2(outcome.status == 1 || std::abs(outcome.json()["delay_frames"].toDouble() - 83) < 0.1,
                 qPrintable(outcome.output));
    }

    void onlyRealActuatorsArePokedAndTheSignalToNoiseIsTrue() {
        for (const QString options : {"", " --zonal", " --frames 1 --delay 2"}) {
            Site site;
            LiveBench bench{site, {.noise = 0.02F}};
            const Image mask = roundMask(4);
            site.writeImage("mask.fits", mask.shape, mask.values);
            const QJsonDocument told =
                run(site, "measure", "--amplitude 0.25 --actuators mask.fits --out r.fits" + options).json();
            Exact wanted = exact(bench.response());
            for (std::size_t i = 0; i < wanted.size(); ++i) wanted[i] *= mask.values[i / 144];
            const Image response = readImage(site.file("r.fits"));
            VERIFY_BELOW(
                std::abs(std::log(relativeError(response.values, wanted) * told["signal_to_noise"].toDouble())), 0.3);
            VERIFY_BELOW(std::abs(told["linearity"].toDouble() - 1), 0.1);
            VERIFY_BELOW(0.9, told["repeatability"].toDouble());
            for (std::size_t cell = 0; cell < 16; ++cell) QCOMPARE(bench.furthest()[cell], 0.25F * mask.values[cell]);
            QCOMPARE(response.header.mirror, (Shape{4, 4}));
            QCOMPARE(response.header.amplitude, 0.25);
        }
    }

    void modesArePokedWithinTheAmplitudeAndInvertKnowsThem() {
        Site site;
        LiveBench bench{site, {}};
        const Values modes = randomValues(16UL * 3, 1, 5);
        site.writeImage("m.fits", {4, 4, 3}, modes);
        site.writeImage("other.fits", {4, 4, 3}, randomValues(16UL * 3, 2));
        QCOMPARE(run(site, "measure", "--amplitude 0.5 --stroke 0.5 --modes m.fits --out r.fits").status, 0);
        QCOMPARE(std::ranges::max(bench.furthest()), 0.5F);
        const Image response = readImage(site.file("r.fits"));
        VERIFY_BELOW(relativeError(std::span{response.values}.last(144),
                                   expanded(bench.response(), exact(std::span{modes}.last(16)))),
                     0.02);
        VERIFY_CONTAINS(site.run({"invert", "r.fits", "--out", "c"}).errors, "measured on modes");
        VERIFY_CONTAINS(site.run({"invert", "r.fits", "--modes", "other.fits", "--out", "c"}).errors, "other modes");
        QCOMPARE(site.run({"invert", "r.fits", "--modes", "m.fits", "--out", "c"}).status, 0);
    }

    void aSaturatedSensorSavesNothingAndSaysWhatToChange() {
        const Values light = randomValues(144, 1, 900, 3500);
        const std::vector<std::pair<LiveBench::Optics, const char*>> cases{
            {{.saturation = 0.4F}, "Lower the amplitude"},
            {{.type = PixelType::U16, .light = light, .noise = 5, .fullWell = 4095}, "Dim the source"},
            {{.light = light, .noise = 5, .fullWell = 3900}, "Dim the source"},
            {{.response = randomValues(144UL * 16, 1, 300), .light = Values(144, 3800), .noise = 5, .fullWell = 3900},
             "Dim the source"}};
        for (const auto& [optics, words] : cases) {
            Site site;
            const LiveBench bench{site, optics};
            const Outcome outcome = run(site, "measure", "--amplitude 0.3 --out r.fits");
            QCOMPARE(outcome.status, 1);
            VERIFY_CONTAINS(outcome.errors, words);
            QVERIFY(!std::filesystem::exists(site.file("r.fits")));
            QCOMPARE(site.read("out"), Values(16));
        }
    }

    void theSocketRefusesOptionsThatMeasuringWouldIgnore() {
        Site site;
        site.create("in", {4});
        site.create("out", {4});
        site.start("[[loop]]\nname = 'main'\nkind = 'control'\ninput = 'in'\noutput = 'out'\nstroke = 1");
        QJsonObject fields{{"amplitude", 0.1}, {"out", "r.fits"}, {"kind", "kl"}};
        VERIFY_REFUSED(site.ask("measure", fields), "option of 'calibrate'");
        fields = {{"amplitude", 0.1}, {"out", "r.fits"}, {"zonal", true}, {"modes", "m.fits"}};
        VERIFY_REFUSED(site.ask("measure", fields), "Give one");
    }

    void aGivenDelayThatIsTooShortFails() {
        Site site;
        const LiveBench bench{site, {.impulse = {0, 0.3, 0.2, 0.2, 0.1, 0.1, 0.1}}};
        VERIFY_CONTAINS(run(site, "measure", "--amplitude 0.3 --out r.fits --delay 2").errors, "--settling");
        QCOMPARE(run(site, "measure", "--amplitude 0.3 --out r.fits --delay 3.8 --settling 7").status, 0);
    }

    void aPokeThatReachesTheMirrorLateIsMadeAgain() {
        Site site;
        LiveBench bench{site, {}};
        bool stalled = false;
        const Progress stalling{[&](double fraction, std::string_view) {
                                    if (fraction > 0.5 && !std::exchange(stalled, true))
                                        bench.change([](auto& optics) { optics.stalledFrames = 6; });
                                },
                                nullptr};
        PokingBench poking = pokingBench(site, stalling);
        VERIFY_BELOW(relativeError(measureResponse(poking, {}, stalling).stack.values, exact(bench.response())), 0.02);
        QVERIFY(stalled);
    }

    void aLatePokeOfTheProbeIsNotTakenForNoise() {
        for (const int lateRound : {0, 2}) {
            Site site;
            LiveBench bench{site, {}};
            int round = 0;
            const Progress stalling{[&](double, std::string_view doing) {
                                        if (doing == "Checking the linearity" && round++ == lateRound)
                                            bench.change([](auto& optics) { optics.stalledFrames = 6; });
                                    },
                                    nullptr};
            PokingBench poking = pokingBench(site, stalling);
            QCOMPARE(measureResponse(poking, {}, stalling).repeats, 1U);
            QVERIFY(round > lateRound);
        }
    }

    void aValueThatFirstFlickersDuringThePokesDoesNotSetTheirNumber() {
        Site site;
        LiveBench bench{site, {}};
        const Progress progress;
        PokingBench poking = pokingBench(site, progress);
        bench.change([](auto& optics) { optics.flicker = 5; });
        QCOMPARE(measureResponse(poking, {}, progress).repeats, 1U);
    }

    void aDriftingSensorFails() {
        Site site;
        LiveBench bench{site, {}};
        const Progress drifting{[&](double fraction, std::string_view) {
                                    bench.change([&](auto& optics) { optics.brightness = fraction > 0.5 ? 0.75F : 1; });
                                },
                                nullptr};
        PokingBench poking = pokingBench(site, drifting);
        VERIFY_REFUSED(measureResponse(poking, {}, drifting), "drifted");
    }

    void aChannelIsPokedOnlyWhereItsMirrorHasRoom() {
        Site site;
        LiveBench bench{site, {}};
        const Image mask = roundMask(4);
        site.writeImage("mask.fits", mask.shape, mask.values);
        site.start("[[loop]]\nkind = 'mirror'\nchannels = ['pokes']\noutput = 'out'\nstroke = [0.1, 1]\noffset = "
                   "0.7\nactuators = 'mask.fits'");
        QStringList arguments{"measure", "--mirror", "pokes",   "--sensor", "in",
                              "--out",   "r.fits",   "--delay", "4",        "--amplitude"};
        VERIFY_CONTAINS(site.run(arguments + QStringList{"0.4"}).errors, "which holds 0.7, beyond its stroke");
        QCOMPARE(site.run(arguments + QStringList{"0.25"}).status, 0);
        const Image response = readImage(site.file("r.fits"));
        QCOMPARE(response.values[0], 0);
        VERIFY_BELOW(relativeError(std::span{response.values}.subspan(144, 288),
                                   exact(std::span{bench.response()}.subspan(144, 288))),
                     0.1);
    }
};

[[maybe_unused]] const bool kMeasureSuite = registerSuite<MeasureTest>("measure");

} // namespace kiloloop::test

#include "measure_test.moc"
