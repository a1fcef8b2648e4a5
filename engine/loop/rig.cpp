#include "loop/rig.h"

namespace kiloloop {
namespace {

/// Gains, limits, stroke and offset are not among these, so changing them does not disturb a device.
bool samePass(const MvmSpec& a, const MvmSpec& b) {
    return a.matrix && a.matrix == b.matrix && a.modes == b.modes && a.pixels == b.pixels && a.alpha == b.alpha &&
           a.flux == b.flux;
}

bool sameModes(const Calibration& a, const Calibration& b) {
    return a.spec.modes == b.spec.modes && a.modeTerms.size() == b.modeTerms.size();
}

} // namespace

Rig::Rig(std::shared_ptr<const Calibration> chosen, std::shared_ptr<Ports> attached, const LoopDevices& loopDevices,
         const StreamStyle& style, const Rig* before)
    : calibration(std::move(chosen)), ports(std::move(attached)),
      flux(ports->input.stream().folder(), calibration->settings, before != nullptr ? &before->flux : nullptr),
      offset(ports->input.stream().folder(), calibration->settings, calibration->outputShape,
             before != nullptr ? &before->offset : nullptr),
      pass(before != nullptr && before->ports == ports && samePass(before->calibration->spec, calibration->spec)
               ? before->pass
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

void Rig::noteComingIntoForce() noexcept {
    firstFrame = telemetry.nextFrame();
    inForceSince = unixSeconds();
}

void Rig::passOnTerms() noexcept {
    if (calibration->control()) pass->setTerms(integrator.terms());
}

} // namespace kiloloop
