#pragma once

#include "core/clock.h"

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <thread>

namespace kiloloop {

/// The cores that this process may run on.
unsigned usableCores();

/// Names a thread for `top` and debuggers, pins it to `cores` if any, and gives it a SCHED_FIFO `priority` if above 0.
void tuneThread(std::jthread& thread, const std::string& name, std::span<const int> cores = {}, int priority = 0);

/// Throws what `tuneThread` would.
void requireTunable(std::span<const int> cores, int priority);

/// Sleeps while the word is `expected`, until woken or the timeout. The word may be shared with other processes.
void sleepOn(const void* word, std::uint32_t expected, Duration timeout) noexcept;
void wakeSleepers(const void* word) noexcept;

/// Makes the calling thread's short sleeps end on time, where Linux would add 50 microseconds.
void sharpenSleeps() noexcept;

/// Runs a task on a thread of its own, every period.
class PeriodicThread {
public:
    PeriodicThread(const std::string& name, Duration period, std::function<void()> task);

private:
    std::mutex m_mutex;
    std::condition_variable_any m_wake;
    std::jthread m_thread;
};

/// Whether the process has that privilege over the whole host, such as `CAP_SYS_NICE`. Root in a user namespace has
/// not.
bool hasCapability(unsigned capability);

} // namespace kiloloop
