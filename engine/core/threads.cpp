#include "core/threads.h"

#include "core/error.h"
#include "core/files.h"
#include "core/text.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <utility>

namespace kiloloop {

unsigned usableCores() {
    cpu_set_t allowed;
    return sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void tuneThread(std::jthread& thread, const std::string& name, std::span<const int> cores, int priority) {
    constexpr std::size_t kMaxNameBytes = 15;
    pthread_setname_np(thread.native_handle(), name.substr(0, kMaxNameBytes).c_str());
    if (!cores.empty()) {
        cpu_set_t set;
        CPU_ZERO(&set);
        for (const int core : cores) CPU_SET(core, &set);
        if (const int failure = pthread_setaffinity_np(thread.native_handle(), sizeof set, &set)) {
            throw SetupError{
                fmt::format("Cannot run on cores [{}]: {}.", fmt::join(cores, ", "), systemMessage(failure)),
                "Set 'cores' to some that this process may use."};
        }
    }
    if (priority > 0) {
        const sched_param parameters{.sched_priority = priority};
        if (const int failure = pthread_setschedparam(thread.native_handle(), SCHED_FIFO, &parameters)) {
            throw SetupError{fmt::format("Cannot take real-time priority {}: {}.", priority, systemMessage(failure)),
                             "Raise the user's rtprio limit (see 'kiloloop doctor'), or leave 'priority' out."};
        }
    }
}

void requireTunable(std::span<const int> cores, int priority) {
    std::jthread probe{[](const std::stop_token& stop) {
        while (!stop.stop_requested()) std::this_thread::sleep_for(100us);
    }};
    tuneThread(probe, "kl-probe", cores, priority);
}

void sleepOn(const void* word, std::uint32_t expected, Duration timeout) noexcept {
    const timespec relative{timeout / 1s, (timeout % 1s).count()};
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &relative, nullptr, 0);
}

void wakeSleepers(const void* word) noexcept {
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

void sharpenSleeps() noexcept {
    prctl(PR_SET_TIMERSLACK, 1000UL);
}

PeriodicThread::PeriodicThread(const std::string& name, Duration period, std::function<void()> task)
    : m_thread([this, period, task = std::move(task)](const std::stop_token& stop) {
          for (;;) {
              std::unique_lock lock{m_mutex};
              m_wake.wait_for(lock, stop, period, [] { return false; });
              lock.unlock();
              if (stop.stop_requested()) return;
              task();
          }
      }) {
    tuneThread(m_thread, name);
}

bool hasCapability(unsigned capability) {
    const std::uint64_t effective = std::strtoull(readSystemField("/proc/self/status", "CapEff").c_str(), nullptr, 16);
    return (effective >> capability & 1) != 0 && readSystemLine("/proc/self/uid_map").ends_with(" 4294967295");
}

} // namespace kiloloop
