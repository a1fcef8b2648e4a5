#include "realtime/mirror_output.h"

#include <algorithm>

namespace kiloloop {

using Objection = Interlocks::Objection;

MirrorOutput::MirrorOutput(const Pipeline& first, LoopMetrics& metrics, LoopSwitch& loopSwitch)
    : m_output(*first.ports->output), m_metrics(metrics), m_switch(loopSwitch), m_drive(m_output),
      m_interlocks(loopSwitch, metrics.cadence, first.sensors.size(), m_drive.command().size()) {
    takeLimits(first);
}

void MirrorOutput::capture(Pipeline& pipeline, Takeover& takeover) noexcept {
    pipeline.offset.refresh();
    if (!m_switch.closed()) m_drive.followStream(pipeline.offset.values());
    m_drive.capture(takeover);
}

void MirrorOutput::takeOver(Pipeline& pipeline, const Takeover& takeover) noexcept {
    if (!m_switch.closed()) m_drive.followStream(pipeline.offset.values());
    m_drive.takeOver(takeover, *pipeline.controller);
    pipeline.controller->law().restart(pipeline.controller->coefficients());
    pipeline.modeMonitor->restart(pipeline.controller->coefficients());
}

MirrorOutput::CloseResult MirrorOutput::close(Pipeline& pipeline, const CloseRequest& request,
                                              const Takeover& takeover) noexcept {
    for (std::size_t i = 0; i < pipeline.sensors.size(); ++i) {
        if (const std::optional<Light> light = pipeline.sensors[i].light().pollUpstream()) noteLight(i, *light);
    }
    if (const Objection objection = m_interlocks.objectionToClosing(request.forced, request.leader);
        objection != Objection::None)
        return {.objection = objection, .sensor = m_interlocks.suspect().value_or(0)};
    pipeline.offset.refresh();
    takeOver(pipeline, takeover);
    pipeline.error->restart();
    pipeline.passOnTerms();
    m_interlocks.arm(m_drive.command(), request.forced, request.leader);
    return {.closed = m_switch.close(request.askedAt), .kept = largestMagnitude(takeover.kept)};
}

void MirrorOutput::zero(Pipeline& pipeline) noexcept {
    m_switch.endReturn();
    pipeline.controller->clear();
    pipeline.controller->law().forgetSteps(pipeline.controller->coefficients());
    pipeline.error->restart();
    pipeline.passOnTerms();
    pipeline.offset.refresh();
    m_drive.zero(pipeline.offset.values(), pipeline.output.limits.stroke);
    m_link.passOn();
    pipeline.telemetry.append(Ring::Out, m_drive.command(), {});
    pipeline.modeMonitor->restart(pipeline.controller->coefficients());
    m_interlocks.restartFrom(m_drive.command());
}

void MirrorOutput::carryOver(const Pipeline& last, Pipeline& next, const Takeover* takeover) noexcept {
    takeLimits(next);
    for (std::size_t i = 0; i < next.sensors.size(); ++i) {
        if (next.sensors[i].calibration().fluxStream != last.sensors[i].calibration().fluxStream)
            m_interlocks.forgetGivenFlux(i);
    }
    next.error->follow(*last.error, takeover == nullptr);
    if (&next.controller->basis() != &last.controller->basis() || next.error->every() != last.error->every())
        m_interlocks.forgetNoise();
    if (takeover != nullptr) return takeOver(next, *takeover);
    next.controller->advance(last.controller->coefficients());
    next.controller->law().follow(last.controller->law(), next.controller->coefficients());
}

void MirrorOutput::noteLight(std::size_t sensor, const Light& light) noexcept {
    m_interlocks.noteLight(sensor, light);
    m_metrics.flux[sensor].add(Clock::now(), light.flux);
}

void MirrorOutput::noteGivenFlux(std::size_t sensor, double flux, bool onlyMeasure) noexcept {
    m_interlocks.noteGivenFlux(sensor, flux);
    if (onlyMeasure && std::isfinite(flux)) m_metrics.flux[sensor].add(Clock::now(), flux);
}

void MirrorOutput::prepare(Pipeline& pipeline) noexcept {
    if (!m_switch.closed()) return;
    m_drive.prepare(pipeline.offset.values(), static_cast<float>(pipeline.controller->leak()));
    m_link.prepare();
}

std::optional<FrameError> MirrorOutput::publish(Pipeline& pipeline, const FrameOrigin& origin) noexcept {
    const FrameResult& result = pipeline.reconstructor().result();
    m_shareOfStep.reset();
    if (m_switch.closed() && m_output.intruded()) m_switch.open(OpenReason::SecondWriter);
    if (m_link.mirrorStopped()) m_switch.open(OpenReason::MirrorStopped);
    const Objection objection = m_interlocks.objectionToFrame(result.residual);
    if (objection == Objection::Frozen) return FrameError::Frozen;
    if (objection != Objection::None) return objection == Objection::Dark ? FrameError::Dim : FrameError::WildStep;
    m_closedFrame = m_switch.closed();
    if (!m_closedFrame) {
        stepBack(pipeline, origin);
        const bool finite = std::ranges::all_of(result.values, [](float value) { return std::isfinite(value); });
        return finite ? std::nullopt : std::optional{FrameError::NotFinite};
    }
    const DriveLimits& limits = pipeline.output.limits;
    const MirrorDrive::Step step = m_drive.limit(result.values, limits);
    if (step.verdict == MirrorDrive::Verdict::NotFinite) return FrameError::NotFinite;
    if (step.verdict == MirrorDrive::Verdict::Wild ||
        pipeline.controller->limitHidesStep(pipeline.error->of(result.residual),
                                            DriveLimits::kWildSteps * limits.maxStep)) {
        pipeline.controller->law().noteWildStep();
        pipeline.passOnTerms();
        return FrameError::WildStep;
    }
    if (!pipeline.error->stepIsDue()) return {};
    if (!m_link.send(m_drive.command(), origin)) m_drive.publish(origin);
    m_shareOfStep = step.share;
    return {};
}

void MirrorOutput::finishFrame(Pipeline& pipeline, const FrameOrigin& origin) noexcept {
    const std::span<const float> residual = pipeline.reconstructor().result().residual;
    const std::span<const float> error = pipeline.error->of(residual);
    const std::span<const float> average = pipeline.error->average(error);
    bool saturated = false;
    if (m_shareOfStep) {
        saturated = finishStep(pipeline, average, *m_shareOfStep, origin);
    } else if (m_closedFrame) {
        m_interlocks.noteAveragedFrame();
    } else if (!average.empty()) {
        m_interlocks.noteOpenFrame(residual,
                                   pipeline.modeMonitor->observeOpen(average, pipeline.controller->lastTerms()));
    }
    ControlLaw& law = pipeline.controller->law();
    law.noteFrame({error, pipeline.controller->coefficients(), m_closedFrame, saturated, gapBefore(pipeline, origin)});
    if (m_closedFrame) pipeline.passOnTerms();

    if (pipeline.telemetry.has(Ring::Open)) {
        StreamWriter& ring = pipeline.telemetry.writer(Ring::Open);
        law.estimateOpenLoop(residual, {reinterpret_cast<float*>(ring.begin()), residual.size()});
        ring.commit(origin);
    }
    pipeline.telemetry.append(Ring::Residual, residual, origin);
    pipeline.telemetry.append(Ring::Applied, pipeline.controller->coefficients(), origin);
    pipeline.telemetry.append(Ring::Closed, std::array{m_closedFrame ? 1.0F : 0.0F}, origin);
    if (const std::span<const float> setpoint = pipeline.error->setpoint().takeChange(); !setpoint.empty())
        pipeline.telemetry.append(Ring::Setpoint, setpoint, origin);
    measureHealth(pipeline, error);
}

std::uint64_t MirrorOutput::gapBefore(const Pipeline& pipeline, const FrameOrigin& origin) noexcept {
    const std::optional<std::uint64_t> last = std::exchange(m_lastInput, origin.inputNumber);
    const std::uint64_t frames =
        last && origin.inputNumber > *last ? (origin.inputNumber - *last) / pipeline.sensors[0].calibration().bands : 0;
    return std::max<std::uint64_t>(frames, 1) - 1;
}

bool MirrorOutput::finishStep(Pipeline& pipeline, std::span<const float> average, float share,
                              const FrameOrigin& origin) noexcept {
    const FrameResult& result = pipeline.reconstructor().result();
    Controller& controller = *pipeline.controller;
    share = m_link.finish(m_drive, result.values, share, pipeline.output.limits.stroke, origin);
    pipeline.telemetry.append(Ring::Out, m_drive.command(), origin);
    const bool scaled = share < 1;
    if (scaled) m_metrics[FrameError::LargeStep].add();
    const float step = m_drive.stepSize();
    m_clipped = m_drive.settle(result.values, result.applied, share, pipeline.output.limits.stroke, controller);
    const ControlActivity activity =
        pipeline.modeMonitor->observeClosed(average, controller.lastTerms(), controller.coefficients());
    controller.law().noteStep(average, controller.coefficients());
    const bool violent = scaled && step >= pipeline.output.limits.defaultMaxStep() / 4;
    m_interlocks.noteCommand(result.residual, {activity, m_clipped, violent}, m_drive.command(), step);
    // A few actuators at their stroke leave the modes nearly linear.
    constexpr double kFew = 0.1;
    return scaled || m_clipped > kFew || activity.atLimit > kFew;
}

void MirrorOutput::takeLimits(const Pipeline& pipeline) noexcept {
    m_interlocks.setLimits(pipeline.output.interlocks, pipeline.output.limits.stroke.overall());
    for (std::size_t i = 0; i < pipeline.sensors.size(); ++i)
        m_interlocks.setLightLimits(i, pipeline.sensors[i].calibration().light);
}

void MirrorOutput::measureHealth(const Pipeline& pipeline, std::span<const float> error) noexcept {
    const Instant now = Clock::now();
    m_metrics.residualSquare.add(now, sumOfSquares(error) / static_cast<double>(error.size()));
    const StrokeUse use = strokeUseOf(m_shareOfStep ? m_drive.command() : m_drive.readMirror(),
                                      pipeline.controller->basis().movable(), pipeline.output.limits.stroke);
    m_metrics.strokeUsed.add(now, use.used);
    m_metrics.saturated.add(now, m_shareOfStep ? std::max(use.saturated, m_clipped) : use.saturated);
}

void MirrorOutput::idle(Pipeline& pipeline, std::size_t longestSilent) noexcept {
    if (m_link.mirrorStopped()) m_switch.open(OpenReason::MirrorStopped);
    m_interlocks.noteSilence(Clock::now(), longestSilent);
    stepBack(pipeline, {});
}

void MirrorOutput::stepBack(Pipeline& pipeline, const FrameOrigin& origin) noexcept {
    if (!m_switch.returning()) return;
    if (m_output.intruded() || m_output.stream().disturbed()) return m_switch.endReturn();
    const bool arrived = m_drive.stepTowards(m_interlocks.lastGoodCommand(), pipeline.output.limits);
    m_link.passOn();
    pipeline.telemetry.append(Ring::Out, m_drive.command(), origin);
    if (!arrived) return;
    m_returned = true;
    m_switch.endReturn();
}

} // namespace kiloloop
