#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <thread>

namespace kiloloop {

using Clock = std::chrono::steady_clock;
using Instant = Clock::time_point;
using Duration = std::chrono::nanoseconds;
using namespace std::chrono_literals;

inline double toSeconds(Duration duration) noexcept {
    return std::chrono::duration<double>(duration).count();
}

inline double toMicroseconds(Duration duration) noexcept {
    return std::chrono::duration<double, std::micro>(duration).count();
}

inline Duration fromSeconds(double seconds) noexcept {
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

/// A time of day as streams store it.
struct Timestamp {
    std::int64_t seconds = 0;
    std::int64_t nanoseconds = 0;

    /// On the TAI clock, as milk stamps its frames.
    static Timestamp now() noexcept {
        timespec time{};
        clock_gettime(CLOCK_TAI, &time);
        return {time.tv_sec, time.tv_nsec};
    }
    static Timestamp ofSeconds(double time) noexcept {
        const auto whole = static_cast<std::int64_t>(time);
        return {whole, static_cast<std::int64_t>(1e9 * (time - static_cast<double>(whole)))};
    }
    double inSeconds() const noexcept { return static_cast<double>(seconds) + 1e-9 * static_cast<double>(nanoseconds); }
    bool operator==(const Timestamp&) const = default;
};

/// Seconds since 1970 on the civil clock, which events and timing records share.
inline double unixSeconds() noexcept {
    return toSeconds(std::chrono::system_clock::now().time_since_epoch());
}

/// One turn of a spinning wait.
inline void relaxCpu() noexcept {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

/// Sleeps in short steps until `done()` or the timeout, and says which came first. Not for the frame path.
template <typename Condition>
bool pollUntil(const Condition& done, Duration timeout, Duration step = 200us) {
    for (const Instant deadline = Clock::now() + timeout; !done(); std::this_thread::sleep_for(step)) {
        if (Clock::now() > deadline) return done();
    }
    return true;
}

} // namespace kiloloop
