#include "service/status_collector.h"

#include "config/loop_keys.h"
#include "config/simulator_keys.h"
#include "device/gpu_context.h"

#include <unistd.h>

namespace kiloloop {
namespace {

void addStrokeUse(auto& status, const LoopMetrics& metrics) {
    if (const auto used = metrics.strokeUsed.summary(Clock::now())) status.strokeUsed = used->largest;
    if (const auto saturated = metrics.saturated.summary(Clock::now())) status.saturated = saturated->mean;
}

ControlStatus controlStatusOf(const LoopStatus& status, const LoopSettings& settings, const LoopMetrics& metrics) {
    ControlStatus control{status.openReason == OpenReason::None, status.openedBecause, status.coefficients};
    control.openedItself = isFault(status.openReason);
    control.delay = settings.delayInForce();
    const Instant now = Clock::now();
    if (const auto squares = metrics.residualSquare.summary(now); squares && !settings.awaitsMatrix())
        control.residualRms = std::sqrt(squares->mean);
    for (const LastSecond& ofSensor : metrics.flux) {
        if (const auto flux = ofSensor.summary(now)) control.flux = control.flux.value_or(0) + flux->mean;
    }
    addStrokeUse(control, metrics);
    return control;
}

LoopSummary summaryOf(const Engine::Member& member) {
    const Loop& loop = *member.loop;
    const LoopStatus status = loop.status();
    const LoopSettings settings = loop.settings();
    const LoopMetrics& metrics = loop.metrics();
    LoopSummary summary{.name = loop.name(),
                        .kind = std::string{nameOf(settings.wiring.kind)},
                        .inputs = settings.wiring.inputs,
                        .state = status.state,
                        .detail = status.detail,
                        .backend = status.backend,
                        .devices = namesOf(status.devices),
                        .frames = metrics.frames.value(),
                        .missed = metrics.count(FrameError::Missed),
                        .unpaired = metrics.count(FrameError::Unpaired),
                        .rejected = metrics.rejected(),
                        .rateHz = status.rateHz,
                        .silentSeconds = status.silentSeconds,
                        .silentInput = status.silentInput,
                        .canUndo = status.canUndo,
                        .generation = status.generation,
                        .unsaved = status.unsaved,
                        .latency = metrics.latency.percentiles()};
    for (std::size_t i = 0; i < kStageNames.size(); ++i)
        summary.stageTimes[std::string{kStageNames[i]}] = metrics.stages[i].percentiles();
    summary.devices.insert(summary.devices.end(), status.remoteDevices.begin(), status.remoteDevices.end());
    for (std::size_t i = 0; i < summary.devices.size(); ++i)
        summary.deviceTimes.push_back(metrics.devices[i].percentiles());
    for (const DeviceId& device : status.devices)
        summary.multiprocessors.push_back(device.gpu ? GpuContext::of(*device.gpu).smAllocator().grantedTo(loop.name())
                                                     : 0);
    summary.multiprocessors.resize(summary.devices.size());
    for (const auto& [key, value] : loopKeys(settings)) summary.settings[key] = value;
    if (summary.running()) summary.waitsBy = kWaitMethodNames[static_cast<std::size_t>(status.waitMethod)];
    summary.job = status.job;
    summary.tuning = status.tuning;
    if (member.recorder) {
        const Recorder::Totals totals = member.recorder->totals();
        summary.recording = {member.recorder->folder().string(), totals.files, totals.lost, totals.failure,
                             member.recorder->startTime(),       totals.bytes};
    }
    if (loop.drivesMirror()) summary.control = controlStatusOf(status, settings, metrics);
    if (loop.sumsChannels()) addStrokeUse(summary.mirror.emplace(MirrorStatus{settings.wiring.inputs}), metrics);
    return summary;
}

} // namespace

EngineStatus statusOf(const Engine& engine) {
    const Engine::Snapshot now = engine.snapshot();
    EngineStatus status{now.folder.path(), getpid(), now.demo};
    status.startTime = engine.startTime();
    status.time = unixSeconds();
    for (const Engine::Member& member : now.members) status.loops.push_back(summaryOf(member));
    for (const std::shared_ptr<Camera>& camera : now.cameras) status.cameras.push_back(camera->status());
    status.ranks = engine.ranks().status();
    if (now.simulator) {
        const Plant::Quality quality = now.simulator->quality();
        const SimulatorSettings settings = now.simulator->settings();
        status.simulator = {quality.residualRms, quality.strehl, settings.delayFrames, Json::object(),
                            settings.streams()};
        for (const auto& [key, value] : simulatorKeys(settings)) status.simulator->settings[key] = value;
    }
    return status;
}

} // namespace kiloloop
