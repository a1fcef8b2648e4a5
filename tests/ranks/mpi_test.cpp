#include "ranks/namespace_network.h"
#include "ranks/three_cameras.h"
#include "support/suite.h"

#include <QStandardPaths>

#include <csignal>

namespace kiloloop::test {

/// The real program under `mpirun`, on three hosts that are network namespaces, each with its own stream folder.
class MpiTest : public QObject {
    Q_OBJECT

    /// The network comes first, so that it outlasts the program.
    struct Hosts : NamespaceNetwork, Site {
        explicit Hosts(std::string_view kind, std::string_view keys = "", const QStringList& options = {})
            : NamespaceNetwork(3) {
            // In place of ssh.
            std::string agent = "#!/bin/sh\ncase $1 in\n";
            for (unsigned host = 1; host < 3; ++host)
                agent += fmt::format("{}) space=/proc/{}/fd/{} name=host{}; export MILK_SHM_DIR={};;\n", address(host),
                                     getpid(), namespaceOf(host), host, cameras.folder(host).path());
            agent += "esac\nshift\nexec nsenter --net=$space unshare --uts sh -c \"hostname $name; $*\"\n";
            const Path script = writeText("agent", agent);
            std::filesystem::permissions(script, std::filesystem::perms::owner_all);
            launchUnder(QStringList{"mpirun",
                                    "--allow-run-as-root",
                                    "--bind-to",
                                    "none",
                                    "--host",
                                    qt(fmt::format("{},{},{}", address(0), address(1), address(2))),
                                    "--mca",
                                    "plm_rsh_agent",
                                    qt(script.string()),
                                    "--mca",
                                    "plm_rsh_no_tree_spawn",
                                    "1",
                                    "--mca",
                                    "routed",
                                    "direct",
                                    "--mca",
                                    "rtc",
                                    "^hwloc",
                                    "--mca",
                                    "pml",
                                    "ob1",
                                    "--mca",
                                    "btl",
                                    "tcp,self"} +
                            options,
                        ThreeCameras::loop(kind, fmt::format("devices = 'cpu'\n{}", keys)),
                        [space = namespaceOf(0)] { setns(space, CLONE_NEWNET); });
        }

        int pidOf(int rank) { return ask("status")["ranks"][rank]["pid"].toInt(); }

        ThreeCameras cameras{*this};
    };

    static constexpr std::string_view kControl = "stroke = 50\nstale_seconds = 100";

private slots:
    void initTestCase() {
        if (!builtWithMpi() || QStandardPaths::findExecutable("mpirun").isEmpty()) QSKIP("It needs Open MPI.");
        if (kSanitized) QSKIP("Open MPI is not instrumented; the suite `ranks` runs our side.");
        if (!NamespaceNetwork{1}.made()) QSKIP("It needs the privilege to make network namespaces and tunnels.");
    }

    void resultsAreRightOverASlowLinkAndThroughASwap() {
        Hosts hosts{"extract"};
        QCOMPARE(hosts.ask("status")["ranks"][2]["host"], "host2");
        hosts.delay(1, 2ms);
        for (unsigned seed = 0; seed < 40; ++seed) {
            if (seed == 20) {
                hosts.cameras.matrix = randomValues(hosts.cameras.matrix.size(), 5);
                hosts.writeImage("other.fits", {ThreeCameras::kColumns, ThreeCameras::kRows}, hosts.cameras.matrix);
                hosts.set({{"matrix", "other.fits"}});
            }
            VERIFY_BELOW(relativeError(hosts.cameras.step(seed), hosts.cameras.product(seed)), 1e-5);
        }
        hosts.ask("quit");
        const Outcome outcome = Site::finish(hosts.process());
        QVERIFY2(outcome.status == 0, qPrintable(outcome.errors));
    }

    void aLateRankAndAPartitionOpenTheLoopAndAreNamed() {
        Hosts hosts{"control", kControl};
        hosts.cameras.close();
        hosts.delay(1, 60ms);
        VERIFY_CONTAINS(hosts.cameras.sendUntilOpen(), "on \"spots\" of rank 1");
        hosts.delay(1, 0ms);
        std::this_thread::sleep_for(500ms);

        hosts.cameras.close();
        hosts.cut(2, true);
        const Values held = hosts.read("out");
        VERIFY_CONTAINS(hosts.cameras.sendUntilOpen(), "silent, on \"pyramid\" of rank 2");
        QCOMPARE(hosts.read("out"), held);
        hosts.cut(2, false);
        hosts.awaitEvent("answers again");
        hosts.cameras.close();
        QCOMPARE(hosts.status()["closed"], true);
    }

    void aMistakeInTheConfigurationIsShownAndEndsEveryRank() {
        const QString refusal = refusalOf([] { const Hosts hosts{"extract", "pich = 3", {"--enable-recovery"}}; });
        VERIFY_CONTAINS(refusal, "There is no key 'pich'");
        QVERIFY(!refusal.contains("do not answer"));
    }

    void aRankThatDiesLeavesTheMirrorHolding() {
        for (const bool recovers : {false, true}) {
            Hosts hosts{"control", kControl, recovers ? QStringList{"--enable-recovery"} : QStringList{}};
            hosts.cameras.close();
            const Values held = hosts.read("out");
            const std::uint64_t commands = hosts.count("out");
            kill(hosts.pidOf(1), SIGKILL);
            if (recovers) {
                VERIFY_CONTAINS(hosts.cameras.sendUntilOpen(), "silent, on \"spots\" of rank 1");
                hosts.ask("quit");
            }
            unsigned seed = 0;
            await([&] { return hosts.cameras.publish(++seed), hosts.process().waitForFinished(5); }, "the end");
            QCOMPARE(hosts.read("out"), held);
            QCOMPARE(hosts.count("out"), commands);
        }
    }
};

[[maybe_unused]] const bool kMpi = registerSuite<MpiTest>("mpi");

} // namespace kiloloop::test

#include "mpi_test.moc"
