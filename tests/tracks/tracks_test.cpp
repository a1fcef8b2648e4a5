#include "core/random.h"
#include "support/site.h"
#include "support/suite.h"
#include "tracks/readers.h"
#include "tracks/toy_collision.h"
#include "tracks/track_job.h"

namespace kiloloop::test {

class TracksTest : public QObject {
    Q_OBJECT

    static DeviceId device() { return onGpu() ? DeviceId{0} : DeviceId{}; }

    static std::vector<std::vector<tracks::Track>> allTracks(tracks::TrackJob job) {
        std::vector<std::vector<tracks::Track>> all;
        job.found = [&](const tracks::FoundEvent& event) { all.push_back(event.tracks); };
        findTracks(job, {});
        return all;
    }

    static constexpr std::string_view kJson =
        R"({"module_prefix_sum": [0, 1, 1, 2, 2, 3, 3], "x": [6, 7, 8], "y": [0, 0, 0], "z": [60, 70, 80], "montecarlo":
        {"description": ["hits", "pid", "p", "hasVelo", "isLong", "fromStrangeDecay", "fromBeautyDecay"], "particles": [[[0, 1, 2], 211, 6000, 1, 1, 0, 0]]}})";

    /// The same event in the binary format.
    static std::string binary() {
        std::string bytes;
        const auto add = [&](auto... values) {
            (bytes.append(reinterpret_cast<const char*>(&values), sizeof values), ...);
        };
        add(0, 8 + 12 * 6 + 16 * 3 + 52, 6, 3, 60, 65, 70, 75, 80, 85, 0, 1, 1, 2, 2, 3, 1, 0, 1, 0, 1, 0, 11, 12, 13);
        add(6.F, 7.F, 8.F, 0.F, 0.F, 0.F, 60.F, 70.F, 80.F, 1, 0, 211, 6000.F, 0.F, 0.F, 0.F, 0x10001, 0, 3, 11, 12,
            13);
        return bytes;
    }

private slots:
    void realEventsMeetTheirTargets() {
        REQUIRE_SAMPLE(events, "tracks/events");
        for (const auto& [folder, particles] : {std::pair{"bin", 2316U}, {"json", 2377U}}) {
            const tracks::Scores scores =
                tracks::findTracks({.files = tracks::eventFiles(std::array{events / folder}), .devices = {device()}},
                                   {})
                    .scores;
            QCOMPARE(scores.categories[0].particles, particles);
            VERIFY_BELOW(1 - scores.categories[0].efficiency(), 0.04);
            VERIFY_BELOW(1 - scores.categories[1].efficiency(), 0.01);
            VERIFY_BELOW(scores.categories[0].cloneFraction(), 0.025);
            VERIFY_BELOW(scores.ghostRate(), 0.02);
        }
        for (const auto& found :
             allTracks({.files = tracks::eventFiles(std::array{events / "edge"}), .devices = {device()}}))
            QVERIFY(found.size() >= 39);
    }

    void everyDeviceAndLaunchGivesTheSameTracks() {
        tracks::TrackJob job{.toyEvents = 30, .devices = {DeviceId{}}, .threads = 1};
        if (const Path events = sample("tracks/events"); !events.empty())
            job.files = tracks::eventFiles(std::array{events / "bin", events / "json", events / "edge"});
        const auto wanted = allTracks(job);
        QCOMPARE(wanted.size(), job.distinctEvents());
        job.devices = {device(), device()};
        for (const unsigned threads : onGpu() ? std::array{32U, 128U, 512U} : std::array{1U, 2U, 3U}) {
            job.threads = threads;
            job.mostBatchHits = 5000UL * threads;
            QVERIFY(allTracks(job) == wanted);
        }
    }

    void noLimitDropsTracksFromAVeryBusyEvent() {
        const auto busy = std::make_shared<const tracks::Collision>(tracks::toyCollision(1, 12000));
        QVERIFY(busy->hits() > 65536);
        tracks::BatchSearcher searcher{device(), 0};
        searcher.pack({busy, std::make_shared<const tracks::Collision>()});
        searcher.start();
        searcher.finish();
        QVERIFY(searcher.trackCount(0) > 9000);
        QCOMPARE(searcher.tracks(0, *busy).size(), searcher.trackCount(0));
        QCOMPARE(searcher.trackCount(1), 0U);
        const std::atomic<bool> cancelled{true};
        if (!onGpu()) VERIFY_REFUSED(searcher.start({{}, &cancelled}), "Cancelled");
    }

    void scoringFollowsTheSeventyPerCentRule() {
        tracks::Collision collision{.ids = std::vector<std::uint32_t>(30), .hasTruth = true};
        collision.particles = {{.code = 13, .velo = true, .hits = {0, 1, 2, 3, 4, 5, 6}},
                               {.code = -11, .velo = true, .hits = {20, 21, 22}},
                               {.velo = true, .hits = {25}}};
        tracks::Scores scores;
        QCOMPARE(scores.add(collision, {{0, 1, 2, 3, 4, 5, 6, 10, 11, 12}, {0, 1, 2, 13}, {3, 4, 5}, {20, 21, 22}}),
                 (std::vector{true, false, false, false}));
        QCOMPARE(scores.categories[0].efficiency(), 0.5);
        QCOMPARE(scores.categories[0].clones, 1U);
    }

    void badFilesAreNamedAndTheOthersAreStillSearched() {
        const Site site;
        site.writeText("0.bin", binary().substr(0, 100));
        site.writeText("1.json", qt(kJson).replace("7, 8", "NaN, 8").toStdString());
        site.writeText("2.json", qt(kJson).replace("3, 3]", "3, 4]").toStdString());
        site.writeText("3.bin", binary());
        site.writeText("4.json", kJson);
        const QStringList command{"tracks",   ".", "--out",   "out",      "--json",
                                  "--repeat", "7", "--sweep", "--device", qt(device().name())};
        const Outcome outcome = site.run(command);
        QCOMPARE(outcome.status, 1);
        for (const char* words :
             {"0.bin: field 'payload' is truncated", "1.json: field 'x'", "2.json: field 'x' has 3 values"})
            VERIFY_CONTAINS(outcome.errors, words);
        const QJsonValue report = outcome.json().object();
        QCOMPARE(report["tracks"], 7);
        QCOMPARE(report["efficiency"]["long>5GeV"], 1);
        QCOMPARE(readFile(site.file("out/3.out"), 1000),
                 "Track #0, length 3\n       13 (2) module  4, x      8, y      0, z     80\n"
                 "       12 (1) module  2, x      7, y      0, z     70\n       11 (0) module  0, x      6, y      0, "
                 "z     60\n\n");
        VERIFY_CONTAINS(site.run(command).errors, "--force");
        site.writeText("3.bin", "spoilt");
        site.run(command + QStringList{"--force"});
        QVERIFY(!std::filesystem::exists(site.file("out/3.out")));
    }

    void mangledEventsAreRefusedOrSearched() {
        tracks::BatchSearcher searcher{device(), 1};
        int searched = 0;
        for (std::uint64_t trial = 0; trial < 4000; ++trial) {
            std::string bytes = trial % 2 == 0 ? binary() : std::string{kJson};
            bytes[randomBits(trial) % bytes.size()] = static_cast<char>(randomBits(trial) >> 32);
            try {
                searcher.pack({std::make_shared<const tracks::Collision>(trial % 2 == 0 ? tracks::parseBinary(bytes)
                                                                                        : tracks::parseJson(bytes))});
            } catch (const Error&) {
                continue;
            }
            searcher.start();
            searcher.finish();
            QVERIFY(searcher.trackCount(0) <= 1);
            ++searched;
        }
        QVERIFY(searched > 500 && searched < 3500);
    }
};

[[maybe_unused]] const bool kTracks = registerSuite<TracksTest>("tracks", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "tracks_test.moc"
