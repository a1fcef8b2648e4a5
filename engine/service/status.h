#pragma once

#include "camera/camera.h"
#include "config/json.h"
#include "core/event_log.h"
#include "loop/loop_status.h"
#include "ranks/rank_link.h"

/// What the engine tells its clients. docs/commands.md describes each field.
namespace kiloloop {

struct RecordingStatus {
    std::string folder;
    std::uint64_t files = 0;
    std::uint64_t lost = 0;
    /// Empty while it goes on.
    std::string failure;
    double startTime = 0; // Unix seconds
    std::uint64_t bytes = 0;
};

/// Of a loop that drives a mirror. The figures are over the last second, and absent if no frame came in that time.
struct ControlStatus {
    bool closed = false;
    std::string openedBecause;
    std::size_t modes = 0;
    std::optional<double> residualRms;
    std::optional<double> flux;
    std::optional<double> strokeUsed;
    std::optional<double> saturated;
    /// Whether it was a guard, rather than the operator, that opened it.
    bool openedItself = false;
    std::optional<double> delay;
};

/// Of a mirror with channels, over the last second.
struct MirrorStatus {
    std::vector<std::string> channels;
    std::optional<double> strokeUsed;
    std::optional<double> saturated;
};

struct LoopSummary {
    bool running() const { return state == LoopState::Running; }
    bool active() const { return running() || state == LoopState::Waiting; }
    bool closed() const { return control && control->closed; }
    bool recordingNow() const { return recording && recording->failure.empty(); }
    /// Null where the key is not set.
    const Json& setting(std::string_view key) const { return fieldOf(settings, key); }

    std::string name;
    std::string kind;
    /// The streams of its sensors, or its channels.
    std::vector<std::string> inputs;
    LoopState state = LoopState::Stopped;
    std::string detail;
    std::string backend;
    std::vector<std::string> devices;
    std::uint64_t frames = 0;
    std::uint64_t missed = 0;
    std::uint64_t unpaired = 0;
    std::uint64_t rejected = 0;
    double rateHz = 0;
    /// One of `kWaitMethodNames`; empty unless it is running.
    std::string waitsBy;
    std::optional<double> silentSeconds;
    /// The input that is silent, where the loop has several.
    std::string silentInput;
    bool canUndo = false;
    std::uint64_t generation = 0;
    bool unsaved = false;
    /// In microseconds.
    Percentiles latency;
    std::map<std::string, Percentiles> stageTimes;
    std::vector<Percentiles> deviceTimes;
    /// How many the loop holds on each device; 0 for the CPU.
    std::vector<int> multiprocessors;
    /// Every key, as a configuration would give it.
    Json settings = Json::object();
    std::optional<JobStatus> job;
    std::optional<TuningStatus> tuning;
    std::optional<RecordingStatus> recording;
    std::optional<ControlStatus> control;
    std::optional<MirrorStatus> mirror;
};

struct SimulatorStatus {
    double residualRms = 0;
    /// Only of the telescope.
    std::optional<double> strehl;
    unsigned delayFrames = 0;
    Json settings = Json::object();
    std::vector<std::string> streams;
};

/// It rises only with a change that would break a client.
inline constexpr int kProtocolVersion = 1;

struct EngineStatus {
    std::string streamDir;
    int pid = 0;
    bool demo = false;
    std::vector<LoopSummary> loops;
    std::optional<SimulatorStatus> simulator;
    int protocol = kProtocolVersion;
    /// In Unix seconds: when the engine began, and when this was true.
    double startTime = 0;
    double time = 0;
    std::vector<CameraStatus> cameras;
    /// Empty for one process.
    std::vector<RankStatus> ranks;
};

Json toJson(const EngineStatus& status);
Json toJson(const Event& event);
/// Its bins, as [microseconds, count].
Json toJson(const Histogram& histogram);
/// A field that is missing keeps its default, so that an older engine's answers can be read.
EngineStatus statusFromJson(const Json& object);
Event eventFromJson(const Json& object);

/// A sentence on what tuning gains; empty for a loop that has none, or is open.
std::string describeTuning(const LoopSummary& loop);
/// Where it runs and how it answers, as a phrase.
std::string describeRank(const RankStatus& rank);
/// A line for each loop, camera and rank, and one for the simulator.
std::vector<std::string> statusLines(const EngineStatus& status);

} // namespace kiloloop
