#include "controller/filter.h"
#include "core/text.h"
#include "service/status.h"

namespace kiloloop {
namespace {

/// Sentences, each with a space before it.
std::string healthOf(const LoopSummary& loop) {
    std::string text;
    if (const ControlStatus control = loop.control.value_or(ControlStatus{}); control.residualRms) {
        text += fmt::format(" Residual {:.3g} rms, {}{:.0f}% of the stroke used, {:.1f}% saturated.",
                            *control.residualRms, control.flux ? fmt::format("flux {:.4g}, ", *control.flux) : "",
                            100 * control.strokeUsed.value_or(0), 100 * control.saturated.value_or(0));
    }
    if (const MirrorStatus mirror = loop.mirror.value_or(MirrorStatus{}); mirror.strokeUsed)
        text += fmt::format(" {:.0f}% of the stroke used, {:.1f}% saturated.", 100 * *mirror.strokeUsed,
                            100 * mirror.saturated.value_or(0));
    if (loop.control && loop.running() && loop.control->modes == 0) text += " It has no matrix yet.";
    if (const std::string tuning = describeTuning(loop); !tuning.empty()) text += ' ' + tuning;
    if (loop.job) text += fmt::format(" {}: {:.0f}%.", loop.job->doing, 100 * loop.job->fraction);
    if (loop.silentSeconds)
        text += fmt::format(" {} has been silent for {:.1f} s.",
                            loop.silentInput.empty() ? "The input" : fmt::format("Input \"{}\"", loop.silentInput),
                            *loop.silentSeconds);
    if (const std::optional<RecordingStatus>& recording = loop.recording) {
        text += recording->failure.empty()
                    ? fmt::format(" Recording to {}, with {} frames lost.", recording->folder, recording->lost)
                    : " The recording has failed and stopped: " + recording->failure;
    }
    return text;
}

std::string loopLine(const LoopSummary& loop) {
    std::string line = fmt::format("{}: {}", loop.name, nameOf(loop.state));
    if (loop.control) line += loop.closed() ? ", closed" : ", open";
    if (loop.control && !loop.control->openedBecause.empty()) line += fmt::format(" ({})", loop.control->openedBecause);
    if (!loop.running()) return fmt::format("{}. {}", line, loop.detail);
    return fmt::format("{}, on {}{}, {:.0f} Hz, {} wait, p50 {:.1f} us, p99.9 {:.1f}, max {:.1f}; {} frames, {} "
                       "missed, {} rejected{}.{}",
                       line, fmt::join(loop.devices, "+"), loop.backend == "cpu" ? "" : " " + loop.backend, loop.rateHz,
                       loop.waitsBy, loop.latency.p50, loop.latency.p999, loop.latency.max, loop.frames, loop.missed,
                       loop.rejected, loop.unpaired != 0 ? fmt::format(", {} unpaired", loop.unpaired) : "",
                       loop.detail.starts_with(kStalled) ? " " + loop.detail : "");
}

} // namespace

std::string describeTuning(const LoopSummary& loop) {
    if (!loop.tuning || !loop.closed()) return {};
    if (!loop.tuning->improvement) return "Tuning is learning.";
    if (loop.tuning->opticalGain < PlantModel::kMinOpticalGain)
        return "Tuning does not see the sensor answer the mirror. Measure the delay again with 'kiloloop latency'.";
    return fmt::format("Tuning leaves {:.0f}% of the plain integrator's residual, at an optical gain of {:.2f}.",
                       100 / *loop.tuning->improvement, loop.tuning->opticalGain.value_or(0));
}

std::string describeRank(const RankStatus& rank) {
    const std::string where = rank.pid != 0 ? fmt::format("process {} on {}", rank.pid, rank.host) : "not yet heard";
    if (rank.silentSeconds) return fmt::format("{}, silent for {:.1f} s", where, *rank.silentSeconds);
    return rank.rank == 0 ? where
                          : fmt::format("{}, heartbeats answered in {:.0f} us", where, rank.roundTripMicroseconds);
}

std::vector<std::string> statusLines(const EngineStatus& status) {
    std::vector<std::string> lines;
    for (const LoopSummary& loop : status.loops) lines.push_back(printable(loopLine(loop) + healthOf(loop)));
    if (lines.empty()) lines.emplace_back("No loops.");
    for (const CameraStatus& camera : status.cameras)
        lines.push_back(printable(fmt::format("{}: camera, {} frames, {} lost. {}", camera.stream, camera.frames,
                                              camera.lost, camera.detail)));
    for (const RankStatus& rank : status.ranks)
        lines.push_back(printable(fmt::format("rank {}: {}.", rank.rank, describeRank(rank))));
    if (const std::optional<SimulatorStatus>& simulator = status.simulator) {
        lines.push_back(fmt::format("simulator: residual {:.3g} rms{}.", simulator->residualRms,
                                    simulator->strehl ? fmt::format(", Strehl ratio {:.2f}", *simulator->strehl) : ""));
    }
    return lines;
}

} // namespace kiloloop
