#include "mirror/loop_switch.h"

namespace kiloloop {

std::string_view whyOpen(OpenReason reason) {
    switch (reason) {
    case OpenReason::None:
    case OpenReason::NeverClosed: break;
    case OpenReason::Asked: return "the operator asked";
    case OpenReason::Stopped: return "the loop was stopped";
    case OpenReason::LowFlux: return "low flux on the sensor";
    case OpenReason::Saturated: return "lasting saturation of the mirror";
    case OpenReason::Diverged: return "divergence: the loop is unstable, has the wrong sign, or is driven by noise";
    case OpenReason::RejectedFrames: return "a run of rejected frames";
    case OpenReason::WildFrames: return "a run of rejected frames that asked for more than ten times 'max_step'";
    case OpenReason::StaleInput: return "stale input: frames stopped coming";
    case OpenReason::FrozenInput: return "stale input: the camera's frames stopped changing";
    case OpenReason::RankLate: return "the results of a rank came late";
    case OpenReason::RankSilent: return "a rank fell silent";
    case OpenReason::LeaderOpened: return "the loop that it follows opened";
    case OpenReason::InputChanged: return "the input stream was removed or re-created";
    case OpenReason::OutputChanged: return "the output stream was removed or re-created";
    case OpenReason::SecondWriter: return "another writer moved the mirror";
    case OpenReason::MirrorStopped: return "the mirror that has its channel stopped";
    case OpenReason::DeviceFault: return "a device fault";
    }
    return {};
}

std::optional<std::size_t> LoopSwitch::blamedSensor() const noexcept {
    return !closed() && m_blamedFor.load() == reason() ? std::optional{m_blamed.load()} : std::nullopt;
}

void LoopSwitch::open(OpenReason reason, std::optional<std::size_t> sensor) noexcept {
    if (sensor && this->closed()) {
        m_blamed = *sensor;
        m_blamedFor = reason;
    }
    OpenReason closed = OpenReason::None;
    m_reason.compare_exchange_strong(closed, reason);
}

void LoopSwitch::requestOpen(OpenReason reason) noexcept {
    const Instant now = Clock::now();
    for (Instant last = m_lastOpenRequest; last < now && !m_lastOpenRequest.compare_exchange_weak(last, now);) {
    }
    open(reason);
    endReturn();
}

void LoopSwitch::openAndReturn(OpenReason reason) noexcept {
    m_returning = true; // First, so that `driving` never lapses in between.
    OpenReason closed = OpenReason::None;
    m_wentBack = true;
    if (m_reason.compare_exchange_strong(closed, reason)) return;
    m_wentBack = false;
    endReturn();
}

bool LoopSwitch::close(Instant askedAt) noexcept {
    if (openRequestedSince(askedAt)) return false;
    ++m_closings;
    m_blamedFor = OpenReason::None;
    m_wentBack = false;
    m_reason = OpenReason::None;
    endReturn();
    // A request that came between the test and the store found nothing to open.
    if (openRequestedSince(askedAt)) open(OpenReason::Asked);
    return closed();
}

} // namespace kiloloop
