#include "loop/pipeline.h"

namespace kiloloop {
namespace {

/// Gains, limits, stroke and offset are not among these, so changing them does not disturb a device.
bool sameReconstructor(const MvmSpec& a, const MvmSpec& b) {
    return a.matrix && a.matrix == b.matrix && a.modes == b.modes && a.pixels == b.pixels && a.alpha == b.alpha &&
           a.flux == b.flux;
}

bool sameModes(const Calibration& a, const Calibration& b) {
    return a.spec.modes == b.spec.modes && a.modeTerms.size() == b.modeTerms.size();
}

} // namespace

Pipeline::Pipeline(std::shared_ptr<const Calibration> chosen, std::shared_ptr<Ports> attached,
                   const LoopDevices& loopDevices, const StreamStyle& style, const Pipeline* before)
    : calibration(std::move(chosen)), ports(std::move(attached)),
      flux(ports->input.stream().folder(), calibration->settings, before != nullptr ? &before->flux : nullptr),
      offset(ports->input.stream().folder(), calibration->settings, calibration->outputShape,
             before != nullptr ? &before->offset : nullptr),
      reconstructor(before != nullptr && before->ports == ports &&
                            sameReconstructor(before->calibration->spec, calibration->spec)
                        ? before->reconstructor
                        : loopDevices.prepare(*calibration, ports->source)),
      telemetry(ports->input.stream().folder(), calibration->settings.wiring.name,
                {calibration->outputShape, calibration->modeTerms.size(), loopDevices.devices().size(),
                 calibration->settings.wiring.telemetryFrames, calibration->settings.followsOffset()},
                style, before != nullptr ? &before->telemetry : nullptr),
      light(*calibration, *ports, style, before != nullptr ? &before->light : nullptr),
      modeMonitor(before != nullptr && sameModes(*before->calibration, *calibration)
                      ? before->modeMonitor
                      : std::make_shared<ModeMonitor>(calibration->modeTerms.size())),
      integrator(calibration->basis, calibration->modeTerms, calibration->settings.leak),
      command(calibration->outputShape.elements()) {}

void Pipeline::noteComingIntoForce() noexcept {
    firstFrame = telemetry.nextFrame();
    inForceSince = unixSeconds();
}

void Pipeline::passOnTerms() noexcept {
    if (calibration->control()) reconstructor->setTerms(integrator.terms());
}

} // namespace kiloloop
