#include "stream/mapping.h"

#include "core/error.h"
#include "core/text.h"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

namespace kiloloop {
namespace {

struct Guard {
    std::atomic<bool> taken{false};
    std::atomic<std::byte*> begin{nullptr};
    std::atomic<std::size_t> bytes{0};
    std::atomic<bool> lost{false};
};

// A fixed table, since the signal handler can neither lock nor follow a container that grows.
std::array<Guard, 4096> guards;
struct sigaction earlierAction{};

void onBusError(int /*signal*/, siginfo_t* info, void* /*context*/) {
    const auto* address = static_cast<std::byte*>(info->si_addr);
    for (Guard& guard : guards) {
        std::byte* begin = guard.begin;
        if (begin == nullptr || address < begin || address >= begin + guard.bytes) continue;
        guard.lost = true;
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
        if (mmap(begin, guard.bytes, PROT_READ | PROT_WRITE, flags, -1, 0) != MAP_FAILED) return;
    }
    sigaction(SIGBUS, &earlierAction, nullptr); // Not a stream: the access faults again, and is fatal.
}

std::size_t takeGuard() {
    static std::once_flag installed;
    std::call_once(installed, [] {
        struct sigaction action{};
        action.sa_sigaction = onBusError;
        action.sa_flags = SA_SIGINFO;
        sigaction(SIGBUS, &action, &earlierAction);
    });
    for (std::size_t index = 0; index < guards.size(); ++index) {
        if (!guards[index].taken.exchange(true)) return index;
    }
    throw Error{fmt::format("More than {} streams are open.", guards.size())};
}

} // namespace

Mapping::Mapping(int descriptor, std::size_t bytes, bool writable) : m_bytes(bytes), m_guard(takeGuard()) {
    Guard& guard = guards[m_guard];
    void* mapped = mmap(nullptr, bytes, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, descriptor, 0);
    if (mapped == MAP_FAILED) {
        guard.taken = false;
        throw SetupError{fmt::format("Cannot map {} of a stream: {}.", formatBytes(static_cast<double>(bytes)),
                                     systemMessage(errno))};
    }
    m_data = static_cast<std::byte*>(mapped);
    guard.lost = false;
    guard.bytes = bytes;
    guard.begin = m_data;
}

Mapping::~Mapping() {
    guards[m_guard].begin = nullptr;
    munmap(m_data, m_bytes);
    guards[m_guard].taken = false;
}

bool Mapping::lost() const noexcept {
    return guards[m_guard].lost;
}

void Mapping::touchAll() const noexcept {
    madvise(m_data, m_bytes, MADV_POPULATE_WRITE);
}

} // namespace kiloloop
