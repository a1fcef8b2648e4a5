#pragma once

#include "core/clock.h"
#include "sensor/recent_values.h"
#include <optional>
#include <vector>

namespace kiloloop {

/// Decides, by their times of arrival, when the newest frames of several cameras belong together. Fit for the frame
/// path.
///
/// If one camera drops a frame, its next would complete a set with the others' old ones, and so on for ever. So where a
/// frame is more than half a period older than the last, its successor is waited for, briefly.
class FramePairing {
public:
    explicit FramePairing(std::size_t sensors) : m_sensors(sensors) {}

    /// `now` may lie in the past, for a frame that came to another host. True if it takes the place of a frame that was
    /// never used.
    [[nodiscard]] bool noteArrival(std::size_t sensor, Instant now) noexcept;
    /// That sensor's frame cannot be used.
    void withdraw(std::size_t sensor) noexcept { m_sensors[sensor].present = false; }
    /// Withdraws the frames that have waited for more than two of their periods, and so tell of another moment.
    void withdrawOverdue(Instant now) noexcept;
    /// The median of its recent intervals; 0 until it has one.
    Duration period(std::size_t sensor) const noexcept { return fromSeconds(m_sensors[sensor].intervals.median()); }
    /// Whether another sensor's frame in hand is more than half of that sensor's period newer.
    [[nodiscard]] bool overtaken(std::size_t sensor) const noexcept;
    bool has(std::size_t sensor) const noexcept { return m_sensors[sensor].present; }
    /// A sensor whose frame is still wanted; nothing once the set is whole.
    std::optional<std::size_t> awaited(Instant now) const noexcept;
    /// After the set has been used.
    void clear() noexcept;
    std::size_t longestSilent() const noexcept;

private:
    struct Arrivals {
        bool present = false;
        Instant last;
        /// In seconds.
        RecentValues intervals;
    };

    std::vector<Arrivals> m_sensors;
    /// When the last of the sensors joined this set.
    Instant m_filledAt;
};

} // namespace kiloloop
