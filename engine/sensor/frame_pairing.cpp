#include "sensor/frame_pairing.h"

#include <utility>

namespace kiloloop {
namespace {

/// The longest that a set waits for a fresher frame.
constexpr Duration kMaxGrace = 50ms;

} // namespace

bool FramePairing::noteArrival(std::size_t sensor, Instant now) noexcept {
    Arrivals& arrivals = m_sensors[sensor];
    if (arrivals.last != Instant{}) arrivals.intervals.add(toSeconds(now - arrivals.last));
    arrivals.last = now;
    if (!arrivals.present) m_filledAt = std::max(m_filledAt, now);
    return std::exchange(arrivals.present, true);
}

std::optional<std::size_t> FramePairing::awaited(Instant now) const noexcept {
    if (const auto absent = std::ranges::find(m_sensors, false, &Arrivals::present); absent != m_sensors.end())
        return absent - m_sensors.begin();
    for (std::size_t i = 0; i < m_sensors.size(); ++i) {
        const Duration halfPeriod = period(i) / 2;
        const Duration age = m_filledAt - m_sensors[i].last;
        if (halfPeriod > 0ns && age > halfPeriod &&
            now < m_filledAt + std::min(std::max(halfPeriod, age / 2), kMaxGrace))
            return i;
    }
    return {};
}

bool FramePairing::overtaken(std::size_t sensor) const noexcept {
    return period(sensor) > 0ns && std::ranges::any_of(m_sensors, [&](const Arrivals& other) {
               return other.present && other.last - m_sensors[sensor].last > period(sensor) / 2;
           });
}

void FramePairing::withdrawOverdue(Instant now) noexcept {
    for (Arrivals& arrivals : m_sensors) {
        if (now - arrivals.last > std::max(fromSeconds(2 * arrivals.intervals.median()), 2 * kMaxGrace))
            arrivals.present = false;
    }
}

void FramePairing::clear() noexcept {
    for (Arrivals& arrivals : m_sensors) arrivals.present = false;
}

std::size_t FramePairing::longestSilent() const noexcept {
    return std::ranges::min_element(m_sensors, {}, &Arrivals::last) - m_sensors.begin();
}

} // namespace kiloloop
