#include "loop/mirror_control.h"

#include <algorithm>

namespace kiloloop {

MirrorControl::CloseResult MirrorControl::close(Rig& rig, Instant askedAt) noexcept {
    rig.offset.refresh();
    const float kept = m_drive.takeOver(rig.offset.values(), rig.integrator);
    rig.passOnTerms();
    if (!m_switch.close(askedAt)) return {Closing::Overtaken};
    m_guards.arm(Clock::now());
    return {Closing::Closed, kept};
}

void MirrorControl::zero(Rig& rig) noexcept {
    rig.integrator.clear();
    rig.passOnTerms();
    rig.offset.refresh();
    m_drive.zero(rig.offset.values(), rig.calibration->stroke);
    rig.telemetry.append(Ring::Out, m_drive.command(), {});
}

void MirrorControl::carryOver(const Rig& last, Rig& next) noexcept {
    if (next.calibration->basis->modes() == last.calibration->basis->modes()) {
        next.integrator.advance(last.integrator.coefficients());
    } else if (m_switch.closed()) {
        m_drive.changeModes(next.integrator);
    } else {
        m_drive.takeOver(next.offset.values(), next.integrator);
    }
}

void MirrorControl::prepare(Rig& rig) noexcept {
    if (m_switch.closed()) m_drive.prepare(rig.offset.values(), static_cast<float>(rig.calibration->settings.leak));
}

std::optional<Mishap> MirrorControl::command(Rig& rig, const FrameOrigin& origin) noexcept {
    const PassResult& result = rig.pass->result();
    m_published.reset();
    if (m_switch.closed() && m_output.intruded()) m_switch.open(OpenReason::SecondWriter);
    if (!m_switch.closed()) {
        const bool finite = std::ranges::all_of(result.values, [](float value) { return std::isfinite(value); });
        return finite ? std::nullopt : std::optional{Mishap::NotFinite};
    }
    const DriveLimits limits = rig.calibration->driveLimits();
    const MirrorDrive::Step step = m_drive.limit(result.values, limits);
    if (step.verdict == MirrorDrive::Verdict::NotFinite) return Mishap::NotFinite;
    if (step.verdict == MirrorDrive::Verdict::Wild ||
        rig.integrator.limitHidesStep(result.residual, DriveLimits::kWildSteps * limits.maxStep)) {
        return Mishap::WildStep;
    }
    m_drive.publish(origin);
    m_published = step.share;
    return {};
}

void MirrorControl::finishFrame(Rig& rig, const FrameOrigin& origin) noexcept {
    const PassResult& result = rig.pass->result();
    const Calibration& calibration = *rig.calibration;
    if (m_published) {
        rig.telemetry.append(Ring::Out, m_drive.command(), origin);
        if (*m_published < 1) m_meter[Mishap::LargeStep].add();
        const double clipped =
            m_drive.settle(result.values, result.applied, *m_published, *calibration.basis, rig.integrator);
        m_guards.noteCommand(clipped, calibration.settings.guards);
        rig.passOnTerms();
    }
    rig.telemetry.append(Ring::Residual, result.residual, origin);
    rig.telemetry.append(Ring::Applied, rig.integrator.coefficients(), origin);
}

} // namespace kiloloop
