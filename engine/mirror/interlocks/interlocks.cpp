#include "mirror/interlocks/interlocks.h"

#include <utility>

namespace kiloloop {

void Interlocks::setLimits(const InterlockLimits& limits, Bounds stroke) noexcept {
    m_limits = limits;
    m_stroke = stroke;
}

Interlocks::Objection Interlocks::objectionToClosing(bool forced, Leader leader) noexcept {
    const Instant now = Clock::now();
    if (leader.loopSwitch != nullptr && !leader.loopSwitch->closed()) return Objection::LeaderOpen;
    m_suspect.reset();
    for (std::size_t i = 0; i < m_sensors.size(); ++i) {
        const SensorGuard& sensor = m_sensors[i];
        const bool dark = sensor.light.looksDark(sensor.limits, forced, now) ||
                          sensor.givenFlux.looksDark({sensor.limits.lowFlux}, forced, now);
        if (!dark && (forced || leader.feedsInput || sensor.repeats < 2)) continue;
        m_suspect = i;
        return dark ? Objection::Dark : Objection::Frozen;
    }
    const bool looksFrozen =
        !leader.feedsInput && m_repeats.repeats() + m_repeats.nearRepeats() > 1 && m_repeats.stoppedAbruptly();
    return looksFrozen && !forced ? Objection::Frozen : Objection::None;
}

void Interlocks::arm(std::span<const float> mirror, bool forced, Leader leader) noexcept {
    m_closedAt = Clock::now();
    m_leader = leader;
    m_leaderClosings = leader.loopSwitch != nullptr ? leader.loopSwitch->closings() : 0;
    for (SensorGuard& sensor : m_sensors) {
        sensor.light.arm(forced, m_closedAt);
        sensor.givenFlux.arm(forced, m_closedAt);
        sensor.objection = Objection::None;
        sensor.repeatsAllowed = forced && sensor.repeats > 0;
    }
    if (forced && m_repeats.repeats() + m_repeats.nearRepeats() > 0) m_repeats = {};
    m_travelOnRepeats = 0;
    m_divergence.restart(mirror);
    m_rejected = 0;
}

void Interlocks::judgeLight(std::size_t sensor, LightInterlock& interlock, const Light& light,
                            const LightLimits& limits) noexcept {
    if (!m_switch.closed()) return interlock.observe(light, limits, Clock::now());
    const LightInterlock::Verdict verdict = interlock.judge(light, limits, Clock::now());
    if (verdict == LightInterlock::Verdict::Dark) openForSensor(OpenReason::LowFlux, sensor);
    if (verdict == LightInterlock::Verdict::Doubtful) m_sensors[sensor].objection = Objection::Dark;
}

void Interlocks::noteLight(std::size_t sensor, const Light& light) noexcept {
    SensorGuard& guard = m_sensors[sensor];
    guard.objection = light.corrupt ? Objection::Corrupt : Objection::None;
    if (!light.corrupt) judgeLight(sensor, guard.light, light, guard.limits);
}

void Interlocks::noteGivenFlux(std::size_t sensor, double flux) noexcept {
    if (!std::isfinite(flux)) return;
    judgeLight(sensor, m_sensors[sensor].givenFlux,
               {.flux = flux, .starlight = flux, .snr = flux > 0 ? Light::kCertain : 0},
               {m_sensors[sensor].limits.lowFlux});
}

void Interlocks::noteRepeats(std::size_t sensor, unsigned repeats) noexcept {
    SensorGuard& guard = m_sensors[sensor];
    guard.repeats = repeats;
    guard.repeatsAllowed = guard.repeatsAllowed && repeats > 0;
    if (!m_switch.closed() || m_leader.feedsInput || guard.repeatsAllowed || repeats < 2) return;
    guard.objection = Objection::Frozen;
    if (repeats >= kFrozenFrames) openForSensor(OpenReason::FrozenInput, sensor);
}

void Interlocks::checkLeader() noexcept {
    const LoopSwitch* leader = m_leader.loopSwitch;
    if (leader != nullptr && (!leader->closed() || leader->closings() != m_leaderClosings))
        m_switch.open(OpenReason::LeaderOpened);
}

// A camera that was frozen before we first saw it has shown no noise, and is known only by not answering the mirror.
bool Interlocks::frozen() const noexcept {
    if (m_leader.feedsInput) return false;
    return m_repeats.stoppedAbruptly() || (m_repeats.repeats() >= 3 && m_travelOnRepeats > m_stroke.range() / 10);
}

Interlocks::Objection Interlocks::objectionToFrame(std::span<const float> residual) noexcept {
    Objection ofLight = Objection::None;
    m_suspect.reset();
    for (std::size_t i = 0; i < m_sensors.size(); ++i) {
        if (m_sensors[i].objection == Objection::None) continue;
        ofLight = std::exchange(m_sensors[i].objection, Objection::None);
        m_suspect = i;
    }
    if (!m_switch.closed()) return Objection::None;
    checkLeader();
    if (ofLight != Objection::None) return ofLight;
    if (!m_repeats.continuesRun(residual) || !frozen()) return Objection::None;
    m_repeats.observe(residual, 0);
    if (m_repeats.repeats() >= kFrozenFrames) openForSensor(OpenReason::FrozenInput);
    return Objection::Frozen;
}

void Interlocks::noteOpenFrame(std::span<const float> residual, const ControlActivity& activity) noexcept {
    m_repeats.observe(residual, activity.changeOfAll);
    m_divergence.observe(activity);
}

void Interlocks::noteCommand(std::span<const float> residual, const DivergenceInterlock::Frame& frame,
                             std::span<const float> command, float step) noexcept {
    m_rejected = 0;
    m_repeats.observe(residual, frame.activity.changeOfAll);
    m_travelOnRepeats = m_repeats.repeats() > 0 ? m_travelOnRepeats + step : 0;
    if (const std::optional<OpenReason> trouble = m_divergence.judge(frame, command, m_limits.saturatedFraction))
        return openAndReturn(*trouble);
    if (m_repeats.nearRepeats() >= 3 && !m_leader.feedsInput) openForSensor(OpenReason::FrozenInput);
}

void Interlocks::noteRejection(bool wild, std::optional<std::size_t> sensor) noexcept {
    if (!m_switch.closed() || ++m_rejected < kRejectedFrames) return;
    // If the steps were already being limited before they grew too large, the last commands are not to be trusted.
    if (wild && m_divergence.lastWasLimited() && !m_divergence.wasDiverging())
        return openAndReturn(OpenReason::WildFrames);
    openForSensor(wild ? OpenReason::WildFrames : OpenReason::RejectedFrames, sensor ? sensor : m_suspect);
}

void Interlocks::noteSilence(Instant now, std::size_t longestSilent) noexcept {
    if (!m_switch.closed()) return;
    checkLeader();
    const Instant since = std::max(m_cadence.lastArrival().value_or(m_closedAt), m_closedAt);
    if (m_cadence.isSilence(now - since, m_limits.staleSeconds)) openForSensor(OpenReason::StaleInput, longestSilent);
}

void Interlocks::openAndReturn(OpenReason reason) noexcept {
    m_lastGood = m_divergence.lastGoodCommand(m_limits.saturatedFraction);
    m_switch.openAndReturn(reason);
}

void Interlocks::openForSensor(OpenReason reason, std::optional<std::size_t> sensor) noexcept {
    if (m_limits.saturatedFraction <= 1 && m_divergence.wasDiverging()) return openAndReturn(OpenReason::Diverged);
    m_switch.open(reason, sensor);
}

} // namespace kiloloop
