#include "core/host_load.h"

#include "core/files.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <mutex>
#include <sstream>

namespace kiloloop {
namespace {

/// The kernel counts in hundredths of a second, so a shorter time would be too coarse.
constexpr Duration kLoadWindow = 200ms;

cpu_set_t processCores() {
    cpu_set_t allowed{};
    sched_getaffinity(getpid(), sizeof allowed, &allowed);
    return allowed;
}

/// Summed over this process's cores, since the host started.
double idleSeconds() {
    const cpu_set_t allowed = processCores();
    std::ifstream file{"/proc/stat"};
    double ticks = 0;
    for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
        if (line[3] == ' ') continue;
        int core = 0;
        double user = 0;
        double nice = 0;
        double system = 0;
        double idle = 0;
        double awaitingDisk = 0;
        std::istringstream{line.substr(3)} >> core >> user >> nice >> system >> idle >> awaitingDisk;
        if (CPU_ISSET(core, &allowed)) ticks += idle + awaitingDisk;
    }
    return ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
}

} // namespace

unsigned coresWithinQuota(std::span<const int> pinned) {
    cpu_set_t allowed = processCores();
    for (const int core : pinned) CPU_SET(core, &allowed);
    const auto cores = static_cast<unsigned>(CPU_COUNT(&allowed));
    unsigned quota = 0;
    unsigned period = 0;
    std::istringstream{readSystemLine(controlGroupFolder() / "cpu.max")} >> quota >> period;
    return period != 0 ? std::min(cores, quota / period) : cores;
}

std::optional<double> idleCores() {
    static std::mutex mutex;
    static Instant sampledAt;
    static double sampled = 0;
    static std::optional<double> idle;
    const std::scoped_lock lock{mutex};
    const Instant now = Clock::now();
    if (now - sampledAt < kLoadWindow) return idle;
    const double total = idleSeconds();
    const bool recent = sampled > 0 && now - sampledAt < 10 * kLoadWindow;
    idle = recent ? std::optional{(total - sampled) / toSeconds(now - sampledAt)} : std::nullopt;
    sampled = total;
    sampledAt = now;
    return idle;
}

Duration threadCpuTime() noexcept {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec};
}

} // namespace kiloloop
