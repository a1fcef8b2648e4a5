#include "loop/rank_worker.h"
#include "ranks/memory_network.h"
#include "ranks/three_cameras.h"
#include "support/suite.h"

#include <future>

namespace kiloloop::test {

/// One loop on three ranks, which are threads of this process. The suite `mpi` has real ones.
class RanksTest : public QObject {
    Q_OBJECT

    struct Cluster : Site {
        explicit Cluster(std::string_view kind, std::string_view keys = "") : Cluster() {
            QFETCH_GLOBAL(const QByteArray, placement);
            start(ThreeCameras::loop(kind, fmt::format("{}\n{}", placement.toStdString(), keys)));
        }
        Cluster() {
            for (unsigned rank = 1; rank < 3; ++rank) {
                workers[rank] = std::jthread{[this, rank](const std::stop_token& stop) {
                    RankWorker{network.join(rank), cameras.folder(rank)}.run([&] { return stop.stop_requested(); });
                }};
            }
            engine(network.join(0));
        }
        ~Cluster() { endEngine(); }

        MemoryNetwork network{3};
        ThreeCameras cameras{*this};
        std::array<std::jthread, 3> workers;
    };

    static constexpr std::string_view kControl = "stroke = 50\nstale_seconds = 100";

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void theResultAndTheTelemetryAreThoseOfOneProcess() {
        Cluster cluster{"extract"};
        for (unsigned seed = 1; seed < 5; ++seed) {
            VERIFY_BELOW(relativeError(cluster.cameras.step(seed), cluster.cameras.product(seed)), 1e-5);
            QCOMPARE(cluster.read("main_inputs"), Values(3, static_cast<float>(seed)));
        }
        // Slopes that do not come within 2 ms are NaN, as on a busy host they may be.
        unsigned seed = 5;
        await([&] { return cluster.cameras.step(++seed), std::isfinite(cluster.read("main_slopes")[0]); }, "slopes");
        const Exact all = ThreeCameras::values(seed);
        VERIFY_BELOW(relativeError(cluster.read("main_slopes"), {all.begin() + 64, all.begin() + 104}), 1e-5);
    }

    void statusAndTimingShowEveryRank() {
        Cluster cluster{"extract"};
        cluster.cameras.step(1);
        const QJsonObject loop = cluster.status();
        const QString device = onGpu() ? "gpu0" : "cpu";
        QCOMPARE(loop["devices"].toArray(), (QJsonArray{device, "rank1:" + device, "rank2:" + device}));
        QVERIFY(loop["devices_us"][2]["p50"].toDouble() > 0);
        QCOMPARE(cluster.read("main_timing").size(), timing_record::kDevices + 3 * timing_record::kPerDevice);
        QCOMPARE(cluster.ask("status")["ranks"].toArray().size(), 3);
        VERIFY_CONTAINS(qt(cluster.statusLines().back()), "rank 2: process");
    }

    void aRankIsSentOnlyItsOwnColumnsAndOnlyWhenTheyChange() {
        Cluster cluster{"extract"};
        constexpr std::size_t kRows = 3000;
        cluster.ask("stop");
        std::filesystem::remove(cluster.streams().fileOf("out"));
        cluster.cameras.matrix = randomValues(kRows * ThreeCameras::kColumns, 2);
        cluster.writeImage("tall.fits", {ThreeCameras::kColumns, kRows}, cluster.cameras.matrix);
        cluster.set({{"matrix", "tall.fits"}});
        cluster.ask("start");
        cluster.set({{"tilt.alpha", 2}});
        cluster.ask("undo");
        VERIFY_BELOW(relativeError(cluster.cameras.step(1), cluster.cameras.product(1)), 1e-5);
        VERIFY_BELOW(std::abs(static_cast<double>(cluster.network.bytesSentTo(1)) / (kRows * 40 * sizeof(float)) - 1),
                     0.2);
    }

    void noResultMixesTwoGenerations() {
        Cluster cluster{"extract"};
        cluster.network.delay(2, 700us);
        Values negative = cluster.cameras.matrix;
        for (float& value : negative) value = -value;
        cluster.writeImage("negative.fits", {ThreeCameras::kColumns, ThreeCameras::kRows}, negative);
        auto swapping = std::async(std::launch::async, [&] {
            for (int swap = 0; swap < 20; ++swap)
                cluster.set({{"matrix", swap % 2 == 0 ? "negative.fits" : "cm.fits"}});
        });
        std::array<unsigned, 2> seen{};
        for (unsigned seed = 0; swapping.wait_for(0s) != std::future_status::ready; ++seed) {
            const Values result = cluster.cameras.step(seed);
            const std::array errors{relativeError(result, cluster.cameras.product(seed)),
                                    relativeError(result, extracted(negative, ThreeCameras::values(seed)))};
            VERIFY_BELOW(std::min(errors[0], errors[1]), 1e-5);
            ++seen[errors[0] < errors[1] ? 0 : 1];
        }
        swapping.get();
        QVERIFY(seen[0] > 0 && seen[1] > 0);
    }

    void aSwapThatOneRankCannotPrepareHappensNowhere() {
        Cluster cluster{"extract"};
        cluster.writeImage("ones.fits", {ThreeCameras::kColumns, ThreeCameras::kRows},
                           Values(cluster.cameras.matrix.size(), 1));
        VERIFY_REFUSED(cluster.set({{"matrix", "ones.fits"}, {"pyramid.normalize", "stream:flux"}}),
                       "Rank 2: There is no stream \"flux\"");
        VERIFY_BELOW(relativeError(cluster.cameras.step(1), cluster.cameras.product(1)), 1e-5);
        cluster.network.cut(2, true);
        VERIFY_REFUSED(cluster.set({{"matrix", "ones.fits"}}), "Rank 2 does not answer");
        cluster.network.cut(2, false);
        cluster.awaitEvent("answers again");
        VERIFY_BELOW(relativeError(cluster.cameras.step(2), cluster.cameras.product(2)), 1e-5);
    }

    void aDarkRankOpensTheLoopAndIsNamed() {
        for (const unsigned rank : {1, 2}) {
            Cluster cluster{"control", kControl};
            cluster.cameras.close();
            const Values held = cluster.read("out");
            const QString why = cluster.cameras.sendUntilOpen(rank);
            VERIFY_CONTAINS(why, "low flux");
            VERIFY_CONTAINS(why, QString{"of rank %1"}.arg(rank));
            QCOMPARE(cluster.read("out"), held);
        }
    }

    void aLateResultIsRejectedOnceTheOtherCamerasHaveMovedOn() {
        Cluster cluster{"extract"};
        for (unsigned seed = 0; seed < 10; ++seed) cluster.cameras.step(seed);
        const Values held = cluster.read("out");
        cluster.network.delay(1, 80ms);
        const Values result = cluster.stepBy([&] {
            cluster.cameras.publish(1, ThreeCameras::frame(1, 10));
            std::this_thread::sleep_for(40ms);
            for (const unsigned rank : {0, 2}) cluster.cameras.publish(rank, ThreeCameras::frame(rank, 11));
        });
        QCOMPARE(result, held);
        cluster.network.delay(1, 0ms);
        VERIFY_BELOW(relativeError(cluster.cameras.step(11), cluster.cameras.product(11)), 1e-5);
    }

    void aLateRankOpensTheLoopAndIsNamed() {
        Cluster cluster{"control", kControl};
        cluster.cameras.close();
        cluster.network.delay(1, 80ms);
        const QString why = cluster.cameras.sendUntilOpen();
        VERIFY_CONTAINS(why, "late, on \"spots\" of rank 1");
    }

    void aSilentRankOpensTheLoopWhichClosesAgainOnceItIsBack() {
        Cluster cluster{"control", kControl};
        cluster.cameras.close();
        const Values held = cluster.read("out");
        cluster.network.cut(2, true);
        VERIFY_CONTAINS(cluster.cameras.sendUntilOpen(), "silent, on \"pyramid\" of rank 2");
        VERIFY_CONTAINS(qt(cluster.statusLines().back()), "silent for");
        VERIFY_REFUSED(cluster.ask("close"), "Rank 2 does not answer");
        QCOMPARE(cluster.read("out"), held);
        cluster.network.cut(2, false);
        cluster.awaitEvent("answers again");
        cluster.cameras.close();
        QCOMPARE(cluster.status()["closed"], true);
        await([&, seed = 0U]() mutable { return cluster.cameras.step(++seed) != held; }, "a command");
    }

    void aRanksCameraIsWaitedForAndFoundAgain() {
        Cluster cluster;
        std::filesystem::remove(cluster.cameras.folder(1).fileOf("spots"));
        cluster.start(ThreeCameras::loop("control", kControl));
        cluster.awaitState("waiting", "Rank 1: There is no stream \"spots\"");
        cluster.cameras.create(1);
        cluster.awaitState("running");
        cluster.cameras.close();
        cluster.cameras.create(2);
        cluster.awaitEvent("Stream \"pyramid\" of rank 2 was removed");
        QCOMPARE(cluster.status()["closed"], false);
        cluster.awaitState("running");
        cluster.cameras.close();
    }

    void referencesAreTakenThroughEveryRank() {
        Cluster cluster{"extract"};
        auto taking =
            std::async(std::launch::async, [&] { cluster.ask("take", {{"what", "reference"}, {"frames", 3}}); });
        while (taking.wait_for(0s) != std::future_status::ready) cluster.cameras.step(4);
        taking.get();
        for (const float value : cluster.cameras.step(4)) VERIFY_BELOW(std::abs(value), 1e-6);
    }

    void rankZeroNeedsNoCameraOfItsOwn() {
        Cluster cluster;
        const Values matrix = randomValues(5 * ThreeCameras::kPixels, 1, 1e-5F);
        const Values modes = randomValues(5UL * 9, 2);
        cluster.writeImage("one.fits", {8, 8, 5}, matrix);
        cluster.writeImage("modes.fits", {3, 3, 5}, modes);
        cluster.start("[[loop]]\nname = 'main'\nkind = 'control'\ninput = 'pyramid'\nrank = 2\noutput = 'out'\n"
                      "matrix = 'one.fits'\nmodes = 'modes.fits'\ngain = -1\nleak = 1\n" +
                      std::string{kControl});
        cluster.ask("close");
        const Values frame = ThreeCameras::frame(2, 1);
        const Values command = cluster.stepBy([&] { cluster.cameras.publish(2, frame); });
        VERIFY_BELOW(relativeError(command, expanded(modes, extracted(matrix, exact(frame)))), 1e-5);
    }

    void aRankThatIsNotThereIsRefusedWithTheReason() {
        {
            Site alone;
            const ThreeCameras cameras{alone};
            VERIFY_REFUSED(alone.start(ThreeCameras::loop("extract")),
                           builtWithMpi() ? "the only process" : "without MPI");
        }
        Cluster cluster{"extract"};
        VERIFY_REFUSED(cluster.set({{"spots.rank", 2}}), "needs a restart");
        cluster.ask("stop");
        VERIFY_REFUSED(cluster.set({{"spots.rank", 3}}), "only ranks 0 to 2");
        cluster.ask("save", {{"file", "saved.toml"}});
        QCOMPARE(Configuration::read(cluster.file("saved.toml")).loops[0].settings.wiring.ranks,
                 (std::map<std::size_t, unsigned>{{1, 1}, {2, 2}}));
    }
};

[[maybe_unused]] const bool kRanks = registerSuite<RanksTest>("ranks", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "ranks_test.moc"
