#pragma once

#include "core/thread_pool.h"

#include <array>
#include <string>

namespace kiloloop {

/// The key `wait`.
enum class WaitMode : std::uint8_t { Auto, Semaphore, Spin };
inline constexpr std::array<std::string_view, 3> kWaitModeNames{"auto", "semaphore", "spin"};

/// How the system is to run a loop's thread.
struct ThreadTuning {
    std::string name;
    std::vector<int> cores;
    int priority = 0;
};

/// A loop's keys `wait`, `threads`, `cores` and `priority`, as each of its threads needs them.
struct Threading {
    ThreadPool::Options pool() const {
        // Long enough to last from one frame to the next of any loop that cares.
        constexpr Duration kPoolSpin = 20ms;
        return {.size = threads,
                .spin = threads > 1 || wait == WaitMode::Spin ? kPoolSpin : 0us,
                .cores = cores,
                .priority = priority};
    }

    /// With a core for each of the pool's threads, the frame thread has the first.
    ThreadTuning frameThread(const std::string& loop) const {
        return {"kl-" + loop, threads > 1 && cores.size() >= threads ? std::vector{cores[0]} : cores, priority};
    }

    WaitMode wait = WaitMode::Auto;
    unsigned threads = 1;
    std::vector<int> cores;
    int priority = 0;
};

} // namespace kiloloop
