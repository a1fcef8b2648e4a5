#include "support/site.h"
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
