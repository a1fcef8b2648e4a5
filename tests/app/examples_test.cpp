#include "mvm/cpu/frame_kernels.h"
#include "support/site.h"
#include "support/stepped_simulator.h"
#include "support/suite.h"

namespace kiloloop::test {

/// Run from the project's root.
class ExamplesTest : public QObject {
    Q_OBJECT

    static std::string example(const char* name) { return readFile(Path{"resources/examples"} / name, 1 << 20); }

private slots:
    void theWalkThroughEndsInAClosedLoop() {
        Site site;
        site.writeText("mirror.toml", example("mirror.toml"));
        site.launch(example("bench.toml"));
        // The commands of docs/operating.md, as they stand there.
        const QString page = qt(readFile("docs/operating.md", 1 << 20))
                                 .section("## From bench to closed loop", 1)
                                 .section("\n## ", 0, 0);
        int commands = 0;
        for (const QString& line : page.split('\n')) {
            if (!line.startsWith("kiloloop ") || line.contains("--no-gui")) continue;
            const Outcome outcome = site.run(QProcess::splitCommand(line.section('#', 0, 0)).mid(1));
            QVERIFY2(outcome.status == 0, qPrintable(line + ": " + outcome.errors));
            ++commands;
        }
        QVERIFY(commands >= 8);
        site.ask("close", {{"loop", "ao"}});
#ifndef KILOLOOP_SANITIZED
        await([&] { return site.ask("status")["simulator"].toObject()["strehl"].toDouble() > 0.5; }, "a sharp star");
#endif
    }

    void offloadsRelieveTheMainMirror() {
        Site site;
        site.launch(QString{qt(example("bench.toml"))}.replace("turbulence = 0.7", "turbulence = 0").toStdString());
        QCOMPARE(
            site.run({"measure", "--mirror", "mirror", "--sensor", "slopes", "--amplitude", "0.1", "--out", "r.fits"})
                .status,
            0);
        QCOMPARE(site.run({"invert", "r.fits", "--out", "calibration", "--cut", "0.07"}).status, 0);
        site.ask("quit");
        Site::finish(site.process());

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
