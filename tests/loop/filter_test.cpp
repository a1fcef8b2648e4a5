#include "core/random.h"
#include "image/image_file.h"
#include "support/stepped_simulator.h"
#include "support/suite.h"

#include <fmt/format.h>
#include <numbers>

namespace kiloloop::test {

/// Filters, the open-loop estimate and tuning, through a real loop.
class FilterTest : public QObject {
    Q_OBJECT

    /// Two modes that are each an actuator, under two tones and noise, with a delay of 2.25 frames.
    struct Bench : Site {
        explicit Bench(std::string_view keys) {
            writeImage("cm.fits", {2, 2}, Values{1, 0, 0, 1});
            writeImage("b.fits", {3, 2}, Values{0.6F, -0.4F, 0.05F, 0.4F, 0, 0});
            writeImage("leak.fits", {2}, Values{0.5, 0});
            create("in", {2});
            start(
                mainLoop("control",
                         fmt::format("matrix = 'cm.fits'\nstroke = 20\nstale_seconds = 100\ndelay = 2.25\n{}", keys)));
            run(20);
            ask("close");
        }

        Values air() const {
            const auto turn = static_cast<float>(2 * std::numbers::pi * frame);
            return {std::sin(0.004F * turn) + 0.2F * std::sin(0.045F * turn), std::cos(0.007F * turn)};
        }

        Values look() const {
            Values seen = randomValues(2, frame, 0.003F);
            for (const std::size_t mode : {0, 1})
                seen[mode] += opticalGain * (air()[mode] + 0.75F * commands[1][mode] + 0.25F * commands[2][mode]);
            return seen;
        }

        /// Gives the frame that was sent.
        Values advance(bool spoilt = false) {
            Values seen = spoilt ? Values(2, NAN) : look();
            commands.push_front(step(seen));
            commands.pop_back();
            ++frame;
            return seen;
        }

        /// Gives the rms of what was measured.
        double run(int frames, int spoilEvery = 0) {
            double squares = 0;
            for (int i = 1; i <= frames; ++i) {
                squares += sumOfSquares(look());
                advance(spoilEvery != 0 && i % spoilEvery == 0);
            }
            return std::sqrt(squares / frames);
        }

        void runUntilTuned(double improvement) {
            await([&] { return run(100) > 0 && status()["tuning"].toObject()["improvement"].toDouble() > improvement; },
                  "tuning");
            run(100);
        }

        std::deque<Values> commands{3, Values(2)};
        unsigned frame = 0;
        float opticalGain = 1;
    };

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void eachModeFollowsItsFilterAndARejectedFrameChangesNothing() {
        Bench bench{"numerator = 'b.fits'\ndenominator = [2, -2.2, 0.3]"};
        const Values b = valuesOf(readImage(bench.file("b.fits")));
        std::deque<Exact> errors(2, Exact(2));
        std::deque<Exact> commands(2, Exact(2));
        for (int frame = 0; frame < 60; ++frame) {
            if (frame % 7 == 3) bench.advance(true);
            errors.push_front(exact(bench.advance()));
            Exact wanted(2);
            for (const std::size_t mode : {0, 1}) {
                for (const std::size_t tap : {0, 1, 2}) wanted[mode] -= b[3 * mode + tap] * errors[tap][mode] / 2;
                wanted[mode] += (2.2 * commands[0][mode] - 0.3 * commands[1][mode]) / 2;
            }
            commands.push_front(wanted);
            VERIFY_BELOW(relativeError(bench.commands[0], wanted), 1e-4);
        }
    }

    void theOpenLoopEstimateIsTheAirWhateverTheLoopAndItsLimitsDo() {
        Bench bench{"leak = 'leak.fits'\nlimit = 0.8\nmax_step = 0.2\nsaturated_fraction = 2"};
        for (int frame = 0; frame < 200; ++frame) {
            if (frame % 11 == 5) bench.advance(true);
            if (frame == 80) bench.set({{"numerator", QJsonArray{0.4, -0.2}}});
            if (frame == 150) bench.ask("open");
            const Values air = bench.air();
            bench.advance();
            VERIFY_BELOW(largestDifference(bench.read("main_open"), air), 0.004);
        }
    }

    void aFilterIsSwappedWithNoJumpUnlessTheDelayMakesItUnstable() {
        Bench bench{""};
        bench.run(100);
        VERIFY_REFUSED(bench.set({{"numerator", QJsonArray{0.5, 0.4}}}), "would make mode 0 unstable");
        VERIFY_REFUSED(bench.set({{"numerator", QJsonArray{-0.1}}}), "unstable");
        VERIFY_REFUSED(bench.set({{"denominator", QJsonArray{0, 1}}}), "begins with 0");
        bench.set({{"numerator", QJsonArray{0.5, -0.2}}, {"denominator", QJsonArray{1, -1.2, 0.21}}});
        bench.run(1);
        VERIFY_BELOW(largestDifference(bench.commands[0], bench.commands[1]), 0.12);
        VERIFY_REFUSED(bench.set({{"gain", 0}}), "no effect");
        VERIFY_REFUSED(bench.set({{"numerator", QJsonArray{0.001}}, {"denominator", QJsonArray{1, 0.9}}}), "jump");
        VERIFY_REFUSED(bench.set({{"gain", 5}, {"numerator", "none"}, {"denominator", "none"}}), "max_gain");
    }

    void predictionIsLearnedSavedAndGivenUpWhenTheOpticalGainJumps() {
        Bench bench{""};
        bench.opticalGain = 0.5;
        bench.run(200);
        const double plain = bench.run(500);
        bench.set({{"tuning", "predict"}});
        bench.ask("record", {{"folder", "night"}});
        bench.runUntilTuned(4);
        VERIFY_BELOW(bench.run(500), plain / 3);

        VERIFY_BELOW(std::abs(bench.status()["tuning"].toObject()["optical_gain"].toDouble() - 0.5), 0.2);
        bench.ask("save", {{"file", "saved.toml"}});
        QVERIFY(readImage(bench.file("saved-main-numerator.fits")).values[0] > 1);

        bench.opticalGain = 1.3F;
        // How fast it grows depends on the frames that the other thread happened to fit the predictor to.
        for (int frame = 0; frame < 1000 && bench.run(1) < 4 * plain;) ++frame;
        bench.run(30); // Until then, only `max_step` holds the mirror.
        VERIFY_BELOW(bench.run(300), 4 * plain);
        QVERIFY(bench.status()["closed"].toBool());
        bench.awaitEvent("went back to the plain integrator");
        bench.runUntilTuned(2);
        VERIFY_CONTAINS(bench.ask("undo")["message"].toString(), "tuning");

        bench.ask("record", {{"folder", "off"}});
        const auto isFilterRing = [](const Path& file) { return file.filename().string().starts_with("main_filter"); };
        QVERIFY(std::any_of(std::filesystem::directory_iterator{bench.file("night")}, {}, isFilterRing));
        const QJsonValue replayed = bench.Site::run({"replay", "night", "--json"}).json()["controllers"];
        VERIFY_BELOW(replayed["best_gains"]["residual_rms"].toDouble(),
                     replayed["integrator"]["residual_rms"].toDouble());
    }

    void aPredictorStaysCalmWhenFramesOrItsFeedbackAreLost() {
        Bench bench{"tuning = 'predict'"};
        const auto largestStep = [&](int frames, unsigned lostInTen) {
            double largest = 0;
            for (int frame = 0; frame < frames; ++frame) {
                bench.advance(randomBits(bench.frame) % 10 < lostInTen);
                largest = std::max<double>(largest, largestDifference(bench.commands[0], bench.commands[1]));
            }
            return largest;
        };
        bench.runUntilTuned(3);
        const double usual = largestStep(300, 0);
        bench.run(100, 5);
        VERIFY_BELOW(largestStep(300, 2), 3 * usual);
        bench.runUntilTuned(3);
        bench.run(200);
        bench.opticalGain = 0;
        VERIFY_BELOW(largestStep(1000, 0), 3 * usual);
    }

    void oneUpsetDoesNotCostWhatWasLearned() {
        Bench bench{"tuning = 'predict'"};
        bench.runUntilTuned(3);
        const double usual = bench.run(300);
        VERIFY_BELOW(bench.run(500, 50), 3 * usual);
        for (Values& command : bench.commands) command[1] += 1;
        bench.run(100);
        VERIFY_BELOW(bench.run(200), 2 * usual);
        QCOMPARE(bench.status()["tuning"].toObject()["fallbacks"].toInt(), 0);
    }

    void whatWasLearnedIsCappedAndCanBeSavedOnceOpen() {
        Bench bench{"tuning = 'predict'\nmax_gain = 0.7"};
        bench.opticalGain = 0.5;
        bench.runUntilTuned(1.2);
        bench.ask("open");
        await([&] { return bench.run(1) > 0 && !bench.status()["tuning"].toObject()["improvement"].isDouble(); },
              "learning to end");
        bench.ask("save", {{"file", "saved.toml"}});
        const Image saved = readImage(bench.file("saved-main-numerator.fits"));
        for (const float first : {saved.values[0], saved.values[saved.shape[0]]}) VERIFY_BELOW(first, 0.7001);
        QVERIFY(saved.values[0] != 0.3F);

        bench.set({{"numerator", "saved-main-numerator.fits"}, {"denominator", "saved-main-denominator.fits"}});
        bench.set({{"tuning", "off"}});
        bench.ask("close");
        bench.run(10);
        const Values seen = bench.advance();
        VERIFY_BELOW(std::abs(0.99 * bench.commands[1][0] - 0.3 * seen[0] - bench.commands[0][0]), 1e-5);
    }

    void tuningNeedsADelayAndEveryFrame() {
        Bench bench{"tuning = 'gains'"};
        VERIFY_REFUSED(bench.set({{"delay", "none"}}), "'tuning' needs 'delay'");
        VERIFY_REFUSED(bench.set({{"every", 2}}), "every frame");
    }

    void onTheSimulatorPredictionHalvesTheResidualOfAFastWindAndAVibration() {
        if (kSanitized) QSKIP("The simulator is too slow under a sanitizer.");
        Site site;
        site.start("[simulator]\nsensor = 'in'\nmirror = 'out'\nturbulence = 0\n" +
                   mainLoop("control", "grid = 10\npitch = 8\nthreshold = 109\nstroke = 4\nstale_seconds = 100"));
        site.ask("calibrate", {{"amplitude", 0.2}, {"out", "c"}});
        SteppedSimulator simulator{site.engine()};
        site.ask("set",
                 {{"loop", "simulator"},
                  {"values", QJsonObject{{"turbulence", 0.8}, {"wind", 4}, {"vibration", QJsonArray{60, 0.15}}}}});
        site.ask("close");
        std::map<QString, double> residuals;
        for (const char* tuning : {"off", "gains", "predict"}) {
            site.set({{"tuning", tuning}});
            // With time stepped, the simulator can outrun the tuner.
            for (int frames = 0; frames < (tuning == std::string_view{"off"} ? 200 : 6000); frames += 100) {
                simulator.run(100);
                QTest::qSleep(15);
            }
            double strehl = 0;
            for (int frame = 0; frame < 2000; ++frame) {
                strehl += simulator.run(1).strehl.value_or(0) / 2000;
                residuals[tuning] += sumOfSquares(site.read("main_residual")) / 2000;
            }
            qInfo("%s: %.2f of the integrator's residual, Strehl ratio %.2f.", tuning,
                  std::sqrt(residuals[tuning] / residuals["off"]), strehl);
        }
        VERIFY_BELOW(std::sqrt(residuals["predict"] / residuals["off"]), 0.5);
    }

    void replayReadsATableAndTheReleasedRecording() {
        Site site;
        Values table = randomValues(3UL * 6000, 1, 0.002F);
        for (std::size_t i = 0; i < table.size(); ++i)
            table[i] += std::sin(0.02F * static_cast<float>((i % 3 + 1) * (i - i % 3)) / 3);
        site.writeImage("table.fits", {3, 6000}, table);
        const QJsonValue left = site.run({"replay", "table.fits", "--json", "--plot", "p.svg"}).json()["controllers"];
        VERIFY_BELOW(std::abs(left["open"]["residual_rms"].toDouble() - std::sqrt(0.5)), 0.01);
        VERIFY_BELOW(left["gains"]["residual_rms"].toDouble(), 0.7 * left["integrator"]["residual_rms"].toDouble());
        VERIFY_BELOW(left["predict"]["residual_rms"].toDouble(), 0.3 * left["gains"]["residual_rms"].toDouble());
        site.writeImage("turned.fits", {6000, 3}, table);
        VERIFY_CONTAINS(site.run({"replay", "turned.fits"}).errors, "Transpose");

        const QString night = qt(std::filesystem::absolute("tests/released/0.1.0/night").string());
        VERIFY_CONTAINS(site.run({"replay", night}).errors, "--delay");
        const Outcome outcome = site.run({"replay", night, "--delay", "2"});
        VERIFY_CONTAINS(outcome.output + outcome.errors, "best_gains");
    }

    void disturbKeepsToItsSizeAndLeavesTheChannelAsItWas() {
        Site site;
        const Image mask = roundMask(8);
        site.writeImage("mask.fits", mask.shape, mask.values);
        site.start("[[loop]]\nname = 'main'\nkind = 'mirror'\nchannels = ['air']\noutput = 'out'\nshape = [8, "
                   "8]\nstroke = 1\nactuators = 'mask.fits'");
        VERIFY_CONTAINS(site.run({"disturb", "air", "--rms", "0.7"}).errors, "beyond its stroke");
        for (const QStringList& options : {QStringList{"--wind", "40"}, {"--tone", "37"}}) {
            const auto process = site.spawn(QStringList{"disturb", "air", "--rms", "0.1"} + options);
            double squares = 0;
            for (int frame = -60; frame < 400; ++frame) {
                const std::uint64_t before = site.count("out");
                await([&] { return site.count("out") != before; }, "a frame");
                squares += frame >= 0 ? sumOfSquares(site.read("out")) / 52 / 400 : 0;
            }
            VERIFY_BELOW(std::abs(std::sqrt(squares) - 0.1), 0.025);
            QCOMPARE(site.read("air")[0], 0);
            process->terminate();
            QCOMPARE(Site::finish(*process).status, 0);
            QCOMPARE(site.read("air"), Values(64));
        }
    }
};

[[maybe_unused]] const bool kFilter = registerSuite<FilterTest>("filter", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "filter_test.moc"
