#pragma once

#include "core/clock.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <span>

namespace kiloloop {

/// When an input's last frame came, and how often they come. The frame thread writes, and any thread reads.
class FrameCadence {
public:
    static constexpr int kSilentPeriods = 20;

    void noteArrival(Instant now) noexcept {
        if (const std::optional<Instant> last = lastArrival())
            m_intervals[m_count++ % m_intervals.size()] = now - *last;
        m_lastArrival.store(now, std::memory_order_relaxed);
        // The shortest is the period, whatever pauses lie among them. One alone may be a pause.
        if (m_count < 2) return;
        m_period.store(std::ranges::min(std::span{m_intervals}.first(std::min(m_count, m_intervals.size()))),
                       std::memory_order_relaxed);
    }

    std::optional<Instant> lastArrival() const noexcept {
        const Instant last = m_lastArrival.load(std::memory_order_relaxed);
        return last != Instant{} ? std::optional{last} : std::nullopt;
    }

    /// Whether a pause is longer than `seconds`, and also than a slow camera's frames would explain.
    [[nodiscard]] bool isSilence(Duration pause, double seconds) const noexcept {
        return toSeconds(pause) > seconds && pause > kSilentPeriods * m_period.load(std::memory_order_relaxed);
    }

private:
    std::array<Duration, 8> m_intervals{};
    std::size_t m_count = 0;
    std::atomic<Instant> m_lastArrival{};
    std::atomic<Duration> m_period{};
};

} // namespace kiloloop
