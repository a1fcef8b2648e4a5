#include "mvm/cpu/frame_kernels.h"
#include "support/site.h"
#include "support/stepped_simulator.h"
#include "support/suite.h"

namespace kiloloop::test {

/// Run from the project's root.
class ExamplesTest : public QObject {
    Q_OBJECT

    static std::string example(const char* name) { return readFile(Path{"resources/examples"} / name, 1 << 20); }

    /// Runs the commands of a section of the manual, as they stand there.
    static void follow(Site& site, const QString& heading, const char* configuration, int leastCommands) {
        const QString section =
            qt(readFile("docs/calibration.md", 1 << 20)).section("## " + heading, 1).section("\n## ", 0, 0);
        int commands = 0;
        for (const QString& line : section.split('\n')) {
            if (!line.startsWith("kiloloop ")) continue;
            ++commands;
            if (line.startsWith(QString{"kiloloop --no-gui %1 "}.arg(configuration))) {
                site.launch(example(configuration));
                continue;
            }
            const Outcome outcome = site.run(QProcess::splitCommand(line.section('#', 0, 0)).mid(1));
            if (outcome.status != 0) throw Error{(line + ": " + outcome.errors).toStdString()};
        }
        QVERIFY(commands >= leastCommands);
    }

    static void quit(Site& site) {
        site.ask("quit");
        Site::finish(site.process());
    }

private slots:
    void theTutorialEndsInASharpStarThatItsFolderRestores() {
        Site site;
        follow(site, "Calibrate in one command", "tutorial.toml", 9);
        QVERIFY(site.status("ao")["closed"].toBool());
        quit(site);

        site.start("");
        site.ask("add", {{"file", "calibration/engine.toml"}});
        site.ask("set", {{"loop", "simulator"}, {"values", QJsonObject{{"turbulence", 0.7}}}});
        SteppedSimulator simulator{site.engine()};
        simulator.run(20);
        site.ask("close", {{"loop", "ao"}});
        for (const auto& [modes, least] : {std::pair<QJsonValue, double>{20, 0.65}, {"all", 0.88}}) {
            site.ask("set", {{"loop", "ao"}, {"values", QJsonObject{{"active_modes", modes}, {"stale_seconds", 100}}}});
            simulator.run(100);
            const double strehl = simulator.run(kSanitized ? 1000 : 4000).strehl.value_or(0);
            qInfo("The Strehl ratio is %.3f.", strehl);
            VERIFY_BELOW(least, strehl);
        }
    }

    void theStepsOneByOneEndInAClosedLoop() {
        Site site;
        site.writeText("mirror.toml", example("mirror.toml"));
        follow(site, "Step by step", "bench.toml", 6);
        if (!kSanitized)
            await([&] { return site.ask("status")["simulator"].toObject()["strehl"].toDouble() > 0.7; },
                  "a sharp star");
    }

    void aDarkThatIsMissingOrLitIsCaughtBeforeAnyPoke() {
        Site site;
        site.start(example("tutorial.toml"));
        const QJsonObject request{{"loop", "ao"}, {"amplitude", 0.2}, {"out", "c"}};
        VERIFY_REFUSED(site.ask("calibrate", request), "Take a dark first");
        site.ask("set", {{"loop", "simulator"}, {"values", QJsonObject{{"turbulence", 0}}}});
        site.ask("take", {{"loop", "ao"}, {"what", "dark"}});
        VERIFY_REFUSED(site.ask("calibrate", request), "take the dark again");
        QCOMPARE(site.count("dm_loop"), 0U);
    }

    void theWeatherChangesWhileTheSimulatorRuns() {
        Site site;
        site.start("[simulator]\nturbulence = 0\nnoise = 0");
        SteppedSimulator simulator{site.engine()};
        const auto set = [&](const QJsonObject& values) {
            site.ask("set", {{"loop", "simulator"}, {"values", values}});
        };
        const auto frameAfter = [&](int frames) {
            simulator.run(frames);
            return site.read("sensor");
        };
        const float peak = std::ranges::max(frameAfter(1)) - 100;
        set({{"light", 3}});
        VERIFY_BELOW(std::abs(std::ranges::max(frameAfter(1)) - 100 - 3 * peak), 3);
        set({{"vibration", QJsonArray{QJsonArray{250, 0.2}, QJsonArray{125, 0}}}});
        const Values shaken = frameAfter(1);
        QVERIFY(frameAfter(1) != shaken);
        QCOMPARE(frameAfter(3), shaken);
        set({{"vibration", "none"}, {"turbulence", 1}});
        QVERIFY(frameAfter(1) != frameAfter(50));
        set({{"wind", 0}});
        QCOMPARE(frameAfter(1), frameAfter(50));
        VERIFY_REFUSED(set({{"light", 0}, {"rate_hz", 5}}), "cannot change while it runs");
        QCOMPARE(site.ask("status")["simulator"].toObject()["settings"].toObject()["light"], 3);
    }

    void offloadsRelieveTheMainMirror() {
        Site site;
        site.launch(QString{qt(example("tutorial.toml"))}
                        .replace("turbulence = 0.7", "turbulence = 0")
                        .replace("threshold = 9 ", "threshold = 109 ")
                        .toStdString());
        QCOMPARE(site.run({"calibrate", "ao", "--amplitude", "0.2", "--frames", "2", "--out", "calibration"}).status,
                 0);
        quit(site);

        // The mean square of the main mirror's command, and the mean Strehl ratio, after five steps of the focus.
        const auto observe = [&](bool offloaded) {
            site.start(
                QString{qt(example("offloads.toml"))}.replace("closed = true", "stale_seconds = 100").toStdString());
            SteppedSimulator simulator{site.engine()};
            simulator.run(20);
            for (const char* loop : {"ao", "tilt", "focus"}) {
                if (offloaded || loop == std::string_view{"ao"}) site.ask("close", {{"loop", loop}});
            }
            simulator.run(5000);
            std::pair<double, double> means;
            for (int frame = 0; frame < 1000; ++frame) {
                means.second += simulator.run(1).strehl.value_or(0) / 1000;
                means.first += sumOfSquares(site.read("mirror")) / 121 / 1000;
            }
            return means;
        };
        const auto [alone, strehlAlone] = observe(false);
        site.endEngine();
        const auto [relieved, strehl] = observe(true);
        qInfo("The command falls from %.2f to %.2f rms; Strehl ratio %.2f and %.2f.", std::sqrt(alone),
              std::sqrt(relieved), strehlAlone, strehl);
        VERIFY_BELOW(std::sqrt(relieved), 0.6 * std::sqrt(alone));
        VERIFY_BELOW(strehlAlone - 0.02, strehl);
        VERIFY_BELOW(std::abs(site.read("focus")[0] + 0.5), 0.2);

        site.ask("open", {{"loop", "ao"}});
        for (const char* loop : {"tilt", "focus"})
            VERIFY_CONTAINS(site.status(loop)["opened_because"].toString(), "follows");
    }

    void oneLoopAndOneMirrorReplaceCacaosProcesses() {
        Site site;
        site.launch(example("scexao.toml"));
        QCOMPARE(site.read("dm00volt"), Values(2500, 4569));
        QCOMPARE(Stream(site.streams(), "dm00volt", Stream::Access::Look).layout().type, PixelType::U16);

        // One mode, which raises the first actuator and lowers the second, and moves light from one pixel to another.
        constexpr std::size_t kPixels = 256;
        Values mode(2500);
        Values response(kPixels);
        std::tie(mode[0], mode[1], response[0], response[1]) = std::tuple{1, -1, 0.004F, -0.004F};
        site.create("aol0_DMmodes", {50, 50, 1}).publish<float>(mode);
        site.create("aol0_modesWFS", {16, 16, 1}).publish<float>(response);
        site.create("aol0_wfsdark", {16, 16}).publish<float>(Values(kPixels, 100));
        site.create("aol0_wfsmask", {16, 16}).publish<float>(Values(kPixels, 1));
        site.create("aol0_wfsref", {16, 16}).publish<float>(Values(kPixels, 1.0F / kPixels));
        StreamWriter& camera = site.create("aol0_wfsim", {16, 16}, PixelType::U16);
        site.awaitState("running", "", "ao");
        site.ask("set", {{"loop", "ao"}, {"values", QJsonObject{{"stale_seconds", 100}}}});
        unsigned seed = 0;
        const auto run = [&](int frames) {
            for (int i = 0; i < frames; ++i) {
                const float seen = site.read("dm00disp")[0] - 0.7F + 0.2F;
                Values frame = randomValues(kPixels, ++seed, 5, 4100);
                for (const std::size_t pixel : {0, 1}) frame[pixel] += 4000 * kPixels * response[pixel] * seen;
                const std::uint64_t before = site.count("ao_timing");
                camera.publish<float>(frame);
                await([&] { return site.count("ao_timing") != before; }, "the loop's answer");
            }
        };
        run(20);
        site.ask("close", {{"loop", "ao"}});
        run(60);
        VERIFY_BELOW(std::abs(site.read("dm00disp03")[0] + 0.19), 0.01);
        QCOMPARE(site.read("dm00volt")[0], std::round(5461.3333F * std::sqrt(site.read("dm00disp")[0])));
        QCOMPARE(site.read("dm00volt")[2], 4569);
    }

    void theCacaoChainRunsOnCacaosStreams() {
        Site site;
        site.launch(example("cacao.toml"));
        site.create("aol0_modesWFS", {2, 1, 2}).publish<float>(Values{2, 0, 0, 4});
        site.create("aol0_DMmodes", {3, 1, 2}).publish<float>(Values{1, 0, 0, 0, 0, 1});

        site.create("aol0_imWFS2", {2, 1});
        site.create("aol0_modevalDM", {2, 1});
        for (const char* loop : {"wfs2modes", "modes2dm"}) site.awaitState("running", "", loop);
        site["aol0_imWFS2"].publish<float>(Values{2, 8});
        site["aol0_modevalDM"].publish<float>(Values{5, 6});
        await([&] { return site.read("aol0_modevalWFS") == Values{1, 2} && site.read("aol0_dmC") == Values{5, 0, 6}; },
              "both results");
        QCOMPARE(site.status("modes2dm")["rejected"], 0);
    }
};

[[maybe_unused]] const bool kExamples = registerSuite<ExamplesTest>("examples");

} // namespace kiloloop::test

#include "examples_test.moc"
