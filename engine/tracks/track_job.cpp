#include "tracks/track_job.h"

#include "core/text.h"
#include "core/threads.h"
#include "tracks/readers.h"
#include "tracks/toy_collision.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <set>

namespace kiloloop::tracks {
namespace {

constexpr int kSweepRuns = 5;

/// An event's share of a batch: its index of sectors takes as much memory as some hits.
std::size_t weightOf(const Collision& collision) {
    return collision.hits() + 4 * collision.modules() + 8;
}

/// Gives the events in turn, and round again if the job repeats them.
class EventSource {
public:
    EventSource(const TrackJob& job, TrackReport& report) : m_job(job), m_report(report) {}

    bool exhausted() const {
        return m_job.repeat ? m_given == *m_job.repeat || m_bad.size() == m_job.distinctEvents()
                            : m_turn == m_job.distinctEvents();
    }
    double fraction() const {
        return static_cast<double>(m_given) / static_cast<double>(m_job.repeat.value_or(m_job.distinctEvents()));
    }
    /// Of the event that `next` will give; beyond the distinct events, it is a repeat.
    std::size_t turn() const { return m_turn; }

    /// Null for one that is refused.
    std::shared_ptr<const Collision> next() {
        constexpr std::size_t kMaxKeptHits = 2'000'000;
        const std::size_t number = m_turn++ % m_job.distinctEvents();
        std::shared_ptr<const Collision> collision = m_kept.contains(number) ? m_kept[number] : read(number);
        if (collision && m_job.repeat && m_keptHits < kMaxKeptHits && m_kept.emplace(number, collision).second)
            m_keptHits += weightOf(*collision);
        m_given += collision ? 1 : 0;
        return collision;
    }

private:
    std::shared_ptr<const Collision> read(std::size_t number) {
        if (m_bad.contains(number)) return nullptr;
        try {
            return std::make_shared<const Collision>(number < m_job.files.size() ? readCollision(m_job.files[number])
                                                                                 : toyCollision(number));
        } catch (const Error& error) {
            m_bad.insert(number);
            ++m_report.refused;
            if (m_job.refused) m_job.refused(number, error.what());
            return nullptr;
        }
    }

    const TrackJob& m_job;
    TrackReport& m_report;
    std::size_t m_turn = 0;
    std::size_t m_given = 0;
    std::set<std::size_t> m_bad;
    std::map<std::size_t, std::shared_ptr<const Collision>> m_kept;
    std::size_t m_keptHits = 0;
};

/// A batch on its way through a searcher.
struct Lane {
    Lane(DeviceId device, unsigned threads, std::size_t place) : searcher(device, threads), deviceIndex(place) {}

    BatchSearcher searcher;
    std::size_t deviceIndex;
    Batch batch;
    std::vector<std::size_t> turns;
};

std::vector<LaunchTiming> sweepLaunches(DeviceId device, const Batch& batch, const Progress& progress) {
    std::vector<LaunchTiming> timings;
    for (unsigned threads = device.gpu ? 32 : 1; threads <= (device.gpu ? 512 : usableCores()); threads *= 2) {
        progress.report(0, fmt::format("Timing {} threads", threads));
        BatchSearcher searcher{device, threads};
        searcher.pack(batch);
        std::array<double, kSweepRuns + 1> runs{};
        for (double& milliseconds : runs) {
            searcher.start(progress);
            milliseconds = 1e3 * searcher.finish().search;
        }
        LaunchTiming& timing = timings.emplace_back(LaunchTiming{threads});
        const auto timed = std::span{runs}.subspan(1); // The first only warms it up.
        for (const double run : timed) timing.meanMilliseconds += run / kSweepRuns;
        for (const double run : timed)
            timing.deviationMilliseconds += std::pow(run - timing.meanMilliseconds, 2) / (kSweepRuns - 1);
        timing.deviationMilliseconds = std::sqrt(timing.deviationMilliseconds);
    }
    return timings;
}

void collect(Lane& lane, const TrackJob& job, TrackReport& report, SearchSeconds& ofDevice) {
    if (lane.batch.empty()) return;
    const SearchSeconds seconds = lane.searcher.finish();
    report.searchSeconds = std::max(report.searchSeconds, ofDevice.search += seconds.search);
    report.transferSeconds = std::max(report.transferSeconds, ofDevice.withTransfers += seconds.withTransfers);
    report.events += lane.batch.size();
    for (std::size_t event = 0; event < lane.batch.size(); ++event) {
        report.tracks += lane.searcher.trackCount(event);
        if (lane.turns[event] >= job.distinctEvents()) continue;
        FoundEvent found{lane.turns[event], lane.batch[event], lane.searcher.tracks(event, *lane.batch[event]), {}};
        found.ghosts = report.scores.add(*found.collision, found.tracks);
        if (job.found) job.found(found);
    }
    lane.batch.clear();
    lane.turns.clear();
}

} // namespace

std::vector<Path> eventFiles(std::span<const Path> paths) {
    std::vector<Path> files;
    for (const Path& path : paths) {
        if (!std::filesystem::exists(path))
            throw SetupError{fmt::format("There is no file or folder {}.", path.string())};
        if (!std::filesystem::is_directory(path)) {
            files.push_back(path);
            continue;
        }
        std::set<Path> inside;
        for (const auto& entry : std::filesystem::directory_iterator{path}) {
            const std::string ending = lowercase(entry.path().extension().string());
            const bool hidden = entry.path().filename().string().starts_with('.');
            if (!hidden && (ending == ".bin" || ending == ".dat" || ending == ".json")) inside.insert(entry.path());
        }
        if (inside.empty()) throw SetupError{fmt::format("{} holds no .bin, .dat or .json file.", path.string())};
        files.insert(files.end(), inside.begin(), inside.end());
    }
    return files;
}

TrackReport findTracks(const TrackJob& job, const Progress& progress) {
    TrackReport report{.devices = devicesForJob(job.devices)};
    const std::size_t devices = report.devices.size();
    // With two lanes on a GPU, one batch is read and sent while the other is searched and fetched.
    std::deque<Lane> lanes;
    for (std::size_t i = 0; i < 2 * devices; ++i) {
        if (i < devices || report.devices[i % devices].gpu)
            lanes.emplace_back(report.devices[i % devices], job.threads, i % devices);
    }
    std::vector<SearchSeconds> seconds(devices);
    EventSource source{job, report};
    Instant begun = Clock::now();
    for (std::size_t turn = 0, idle = 0; idle < lanes.size(); ++turn) {
        Lane& lane = lanes[turn % lanes.size()];
        collect(lane, job, report, seconds[lane.deviceIndex]);
        for (std::size_t hits = 0;
             hits < std::min(lane.searcher.batchHits(), job.mostBatchHits) && !source.exhausted();) {
            progress.report(source.fraction(), "Searching");
            const std::size_t number = source.turn();
            if (std::shared_ptr<const Collision> collision = source.next()) {
                hits += weightOf(*collision);
                lane.batch.push_back(std::move(collision));
                lane.turns.push_back(number);
            }
        }
        idle = lane.batch.empty() ? idle + 1 : 0;
        if (lane.batch.empty()) continue;
        if (job.sweep && turn == 0) {
            const Instant paused = Clock::now();
            report.sweep = sweepLaunches(lane.searcher.device(), lane.batch, progress);
            begun += Clock::now() - paused;
        }
        lane.searcher.pack(lane.batch);
        lane.searcher.start(progress);
    }
    report.totalSeconds = toSeconds(Clock::now() - begun);
    return report;
}

} // namespace kiloloop::tracks
