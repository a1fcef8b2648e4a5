#include "loop/guards.h"

#include <algorithm>

namespace kiloloop {

void Guards::arm(Instant now) noexcept {
    m_closedAt = now;
    for (LightWatch& watch : m_lights) watch = {watch.last, watch.last, true};
    m_rejected = 0;
    m_saturated = 0;
}

void Guards::noteArrival(Instant now) noexcept {
    if (m_lastArrival != Instant{}) m_intervals[m_arrivals++ % m_intervals.size()] = now - m_lastArrival;
    m_lastArrival = now;
}

void Guards::noteSilence(Instant now, const GuardLimits& limits) noexcept {
    // One interval alone may be a pause.
    const auto known = std::span{m_intervals}.first(m_arrivals < 2 ? 0 : std::min(m_arrivals, m_intervals.size()));
    const Duration period = known.empty() ? 0ns : std::ranges::min(known);
    const Duration silence = now - std::max(m_lastArrival, m_closedAt);
    if (toSeconds(silence) > limits.staleSeconds && silence > kStalePeriods * period)
        m_switch.open(OpenReason::StaleInput);
}

void Guards::noteLight(Flux measure, double light, const GuardLimits& limits, ExpectedLight expected) noexcept {
    constexpr double kAgreement = 0.1;
    if (!std::isfinite(light)) return;
    LightWatch& watch = watchOf(measure);
    watch.last = light;
    double usual = watch.atClosing;
    if (watch.justClosed) {
        // The last frame before closing may be old, or from before the shutter opened.
        watch.atClosing = std::max(watch.atClosing, light);
        watch.justClosed = watch.atClosing <= 0;
        const double given = watchOf(Flux::Given).atClosing;
        if (!expected.certain && std::abs(watch.atClosing - given) > kAgreement * given) watch = {.last = light};
        usual = std::max(watch.atClosing, expected.amount);
    }
    if (limits.lowFlux > 0 && usual > 0 && light < limits.lowFlux * usual) m_switch.open(OpenReason::LowFlux);
}

void Guards::forgetLight(Flux measure) noexcept {
    watchOf(measure) = {.justClosed = true};
}

void Guards::noteRejection() noexcept {
    if (++m_rejected >= kRejectedFrames) m_switch.open(OpenReason::RejectedFrames);
}

void Guards::noteCommand(double clipped, const GuardLimits& limits) noexcept {
    m_rejected = 0;
    const bool saturated = clipped > 0 && clipped >= limits.saturatedFraction;
    m_saturated = saturated ? m_saturated + 1 : 0;
    if (m_saturated >= kSaturatedFrames) m_switch.open(OpenReason::Saturated);
}

} // namespace kiloloop
