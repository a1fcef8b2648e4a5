#include "loop/guards.h"

#include <algorithm>

namespace kiloloop {

std::string_view whyOpen(Closure closure) {
    switch (closure) {
    case Closure::Closed:
    case Closure::NeverClosed: break;
    case Closure::Asked: return "the operator asked";
    case Closure::Stopped: return "the loop was stopped";
    case Closure::LowFlux: return "low flux on the sensor";
    case Closure::Saturated: return "lasting saturation of the mirror";
    case Closure::RejectedFrames: return "a run of rejected frames";
    case Closure::StaleInput: return "stale input: frames stopped coming";
    case Closure::InputChanged: return "the input stream was removed or re-created";
    case Closure::OutputChanged: return "the output stream was removed or re-created";
    case Closure::SecondWriter: return "another writer moved the mirror";
    case Closure::DeviceFault: return "a device fault";
    }
    return {};
}

void Guards::open(Closure reason) noexcept {
    Closure expected = Closure::Closed;
    m_closure.compare_exchange_strong(expected, reason);
}

void Guards::close(Instant now) noexcept {
    m_closedAt = now;
    for (LightWatch& watch : m_lights) watch = {watch.last, watch.last, true};
    m_rejected = 0;
    m_saturated = 0;
    m_closure = Closure::Closed;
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
    if (toSeconds(silence) > limits.staleSeconds && silence > kStalePeriods * period) open(Closure::StaleInput);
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
    if (limits.lowFlux > 0 && usual > 0 && light < limits.lowFlux * usual) open(Closure::LowFlux);
}

void Guards::forgetLight(Flux measure) noexcept {
    watchOf(measure) = {.justClosed = true};
}

void Guards::noteRejection() noexcept {
    if (++m_rejected >= kRejectedFrames) open(Closure::RejectedFrames);
}

void Guards::noteCommand(std::size_t clipped, std::size_t actuators, const GuardLimits& limits) noexcept {
    m_rejected = 0;
    const bool saturated =
        clipped > 0 && static_cast<double>(clipped) >= limits.saturatedFraction * static_cast<double>(actuators);
    m_saturated = saturated ? m_saturated + 1 : 0;
    if (m_saturated >= kSaturatedFrames) open(Closure::Saturated);
}

} // namespace kiloloop
