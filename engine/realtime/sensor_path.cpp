#include "realtime/sensor_path.h"

namespace kiloloop {

SensorPath::SensorPath(const Pipeline& first, OutputStage& output, LoopMetrics& metrics, LoopSwitch& loopSwitch,
                       WaitPlanner& waits)
    : FramePath(loopSwitch, waits), m_ports(*first.ports), m_output(output), m_metrics(metrics) {
    for (std::size_t i = 0; i < first.sensors.size(); ++i)
        m_feeds.push_back(m_ports.inputs[i]
                              ? std::make_unique<FrameFeed>(input(i).reader, first.sensors[i].calibration().bands,
                                                            metrics[FrameError::Missed])
                              : nullptr);
}

void SensorPath::begin(Pipeline& pipeline, Pipeline* last) noexcept {
    if (last == nullptr || &last->reconstructor() != &pipeline.reconstructor()) {
        if (last != nullptr) last->reconstructor().leave();
        pipeline.reconstructor().enter();
        startFrameAgain(pipeline);
    }
    pipeline.passOnTerms();
}

void SensorPath::end(Pipeline& pipeline) noexcept {
    loopSwitch().endReturn();
    pipeline.reconstructor().leave();
}

void SensorPath::interrupt() noexcept {
    for (const auto& each : m_ports.inputs) {
        if (each) each->reader.interrupt();
    }
}

Duration SensorPath::measureLight(Pipeline& pipeline, std::size_t sensor, const Reconstructor& reconstructor,
                                  const FrameBand& last) noexcept {
    const Instant begun = Clock::now();
    const std::optional<Light> light = pipeline.sensors[sensor].light().measure(reconstructor, last);
    const Duration taken = light ? Clock::now() - begun : 0ns;
    noteLight(pipeline, sensor, light, last.flux);
    return taken;
}

void SensorPath::noteLight(const Pipeline& pipeline, std::size_t sensor, const std::optional<Light>& light,
                           double givenFlux) noexcept {
    if (light) m_output.noteLight(sensor, *light);
    if (light && averager(sensor) != nullptr) averager(sensor)->noteLight(*light);
    if (pipeline.sensors[sensor].calibration().flux == Flux::Given) m_output.noteGivenFlux(sensor, givenFlux, !light);
}

void SensorPath::refreshSetpoint(Pipeline& pipeline) noexcept {
    if (!pipeline.error) return;
    if (!pipeline.error->setpoint().refresh()) m_metrics[FrameError::BadSetpoint].add();
    if (pipeline.error->setpoint().changed()) pipeline.passOnTerms();
}

void SensorPath::prepareOutput(Pipeline& pipeline, Instant arrived) noexcept {
    if (!pipeline.offset.refresh()) m_metrics[FrameError::BadOffset].add();
    m_metrics.cadence.noteArrival(arrived);
    m_output.prepare(pipeline);
}

void SensorPath::deliver(Pipeline& pipeline, const FrameOrigin& origin, Milestones& times,
                         std::optional<std::size_t> suspect) noexcept {
    if (m_ports.output->stream().disturbed()) return halt(OpenReason::OutputChanged);
    if (m_output.hasLostOutput()) return halt(OpenReason::SecondWriter);
    if (const std::optional<FrameError> error = m_output.publish(pipeline, origin))
        return noteRejection(*error, suspect);
    times.published = Clock::now();
    m_metrics.frames.add();
    m_output.finishFrame(pipeline, origin);
    if (const std::span<const float> offset = pipeline.offset.takeChange(); !offset.empty())
        pipeline.telemetry.append(Ring::Offset, offset, origin);
    if (pipeline.telemetry.has(Ring::Slopes)) recordSlopes(pipeline, origin);
    recordTiming(pipeline, origin, times);
}

void SensorPath::watchForFreezing(Pipeline& pipeline, std::size_t sensor, std::span<const float> result) noexcept {
    if (!pipeline.freezeWatches.empty()) m_output.noteRepeats(sensor, pipeline.freezeWatches[sensor]->observe(result));
}

void SensorPath::noteRejection(FrameError error, std::optional<std::size_t> sensor) noexcept {
    m_output.noteRejection(error, sensor);
    m_metrics.add(error, sensor);
}

void SensorPath::resumeWaiting() noexcept {
    showStage(Stage::Wait);
    m_waitingSince = Clock::now();
}

void SensorPath::idle(Pipeline& pipeline, std::size_t longestSilent) noexcept {
    for (std::size_t i = 0; i < pipeline.sensors.size(); ++i) {
        if (const RemoteInput* remote = m_ports.remote[i].get()) {
            if (remote->link().silent()) loopSwitch().open(OpenReason::RankSilent, i);
            continue;
        }
        if (input(i).reader.disturbed()) return halt(OpenReason::InputChanged);
        if (input(i).reader.postsWithoutCounting()) m_metrics[FrameError::Uncounted].set(1); // One warning is enough.
        if (const std::optional<Light> light = pipeline.sensors[i].light().pollUpstream())
            m_output.noteLight(i, *light);
    }
    m_metrics.longestSilent.set(longestSilent);
    m_output.idle(pipeline, longestSilent);
    pipeline.reconstructor().maintain();
}

void SensorPath::recordSlopes(const Pipeline& pipeline, const FrameOrigin& origin) noexcept {
    pipeline.telemetry.writer(Ring::Slopes).publish(pipeline.reconstructor().slopes(), origin);
}

void SensorPath::recordTiming(Pipeline& pipeline, const FrameOrigin& origin, const Milestones& times) noexcept {
    std::array<DeviceTimes, kMaxTimedDevices> devices;
    auto* end = std::ranges::copy(pipeline.reconstructor().deviceTimes(), devices.begin()).out;
    for (const RemotePart* part : pipeline.programs.remoteParts) {
        if (part != nullptr) *end++ = part->times();
    }
    FrameTiming timing{.number = origin.inputNumber, .devices = {devices.begin(), end}};
    const DeviceTimes slowest = std::ranges::max(timing.devices, {}, &DeviceTimes::total);
    Duration left = times.computed - times.submitted;
    const auto take = [&](Duration wanted) {
        const Duration taken = std::min(wanted, left);
        left -= taken;
        return taken;
    };
    const bool onHost = slowest.toDevice == 0ns; // Otherwise the light is measured while the device works.
    timing[Stage::Wait] = std::max(times.arrived - m_waitingSince, 0ns);
    timing[Stage::Read] = times.submitted - times.arrived;
    timing[Stage::Calibrate] = take(pipeline.reconstructor().calibrateTime() + (onHost ? times.measuringLight : 0ns));
    timing[Stage::ToDevice] = take(slowest.toDevice);
    timing[Stage::Multiply] = take(slowest.multiply);
    timing[Stage::FromDevice] = left;
    timing[Stage::Publish] = times.published - times.computed;
    m_metrics.add(timing);
    pipeline.telemetry.append(timing, origin);
}

} // namespace kiloloop
