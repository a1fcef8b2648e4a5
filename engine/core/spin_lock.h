#pragma once

#include "core/clock.h"
#include <atomic>
#include <thread>

namespace kiloloop {

/// A lock that two frame threads share, each for microseconds. Taking it when it is free makes no system call.
class SpinLock {
public:
    /// If the holder has lost its core, perhaps to the caller, this sleeps so that it can finish.
    [[nodiscard]] bool tryLockFor(Duration timeout) noexcept {
        if (!m_held.exchange(true, std::memory_order_acquire)) return true;
        constexpr Duration kSpin = 30us;
        const Instant begun = Clock::now();
        while (m_held.load(std::memory_order_relaxed) || m_held.exchange(true, std::memory_order_acquire)) {
            const Duration waited = Clock::now() - begun;
            if (waited > timeout) return false;
            waited < kSpin ? relaxCpu() : std::this_thread::sleep_for(kSpin);
        }
        return true;
    }
    void lock() noexcept { std::ignore = tryLockFor(Duration::max()); }
    void unlock() noexcept { m_held.store(false, std::memory_order_release); }

private:
    std::atomic<bool> m_held{false};
};

} // namespace kiloloop
