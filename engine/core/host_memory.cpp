#include "core/host_memory.h"

#include "core/anywhere.h"
#include "core/error.h"
#include "core/files.h"
#include "core/prefetch.h"
#include "core/text.h"
#include "core/threads.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace kiloloop {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kLargeBlock = kHugePage / 8;

std::size_t toNumber(const std::string& text) {
    return std::strtoull(text.c_str(), nullptr, 10);
}

std::size_t kibibyteField(const Path& file, std::string_view key) {
    return 1024 * toNumber(readSystemField(file, key));
}

std::size_t leftOf(std::size_t limit, std::size_t used) {
    return limit - std::min(limit, used);
}

// Aligned by hand. glibc's aligned allocation looks for more room than it takes, so the hole that one block leaves is
// too small for the next of its size, and the heap grows with every swap.
void* allocateSmall(std::size_t bytes) {
    auto* block = static_cast<std::uint8_t*>(::operator new(bytes + kCacheLineBytes));
    const std::size_t skipped = kCacheLineBytes - reinterpret_cast<std::uintptr_t>(block) % kCacheLineBytes;
    block[skipped - 1] = static_cast<std::uint8_t>(skipped);
#ifdef __SANITIZE_ADDRESS__
    ASAN_POISON_MEMORY_REGION(block + skipped + bytes, kCacheLineBytes - skipped);
#endif
    return block + skipped;
}

void freeSmall(void* memory) noexcept {
    auto* aligned = static_cast<std::uint8_t*>(memory);
    ::operator delete(aligned - aligned[-1]);
}

} // namespace

std::size_t totalHostBytes() {
    return kibibyteField("/proc/meminfo", "MemTotal");
}

std::size_t availableHostBytes() {
    std::size_t available = kibibyteField("/proc/meminfo", "MemAvailable");

    if (const std::size_t limit = toNumber(readSystemLine(controlGroupFolder() / "memory.max")); limit != 0) {
        available = std::min(available, leftOf(limit, kibibyteField("/proc/self/status", "VmRSS")));
    }
    if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0) {
        available = std::min(available, leftOf(limit.rlim_cur, kibibyteField("/proc/self/status", "VmSize")));
    }
    return available;
}

void requireHostMemory(double bytes, std::string_view what) {
    if (bytes < kHugePage) return;
    if (const auto available = static_cast<double>(availableHostBytes()); bytes > available) {
        throw SetupError{fmt::format("{} needs {} of memory, but the host has {} available.", what, formatBytes(bytes),
                                     formatBytes(available)),
                         "Use smaller data, or free some memory."};
    }
}

bool mayLockMemory() {
    rlimit limit{};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur == RLIM_INFINITY || hasCapability(CAP_IPC_LOCK);
}

// Only pages that are used, since cuBLAS alone maps half a gigabyte that a loop never touches.
void lockMemory() {
    if (mayLockMemory()) mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
}

// Large blocks bypass malloc, so that swapping matrices all night leaves no holes in the heap.
void* allocateAligned(std::size_t bytes) {
    if (bytes < kLargeBlock) return allocateSmall(bytes);
    const std::size_t length = roundUp(bytes, kHugePage);
    void* mapped = mmap(nullptr, length + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc{};
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(mapped) % kHugePage;
    std::byte* aligned = static_cast<std::byte*>(mapped) + skipped;
    if (skipped != 0) munmap(mapped, skipped);
    munmap(aligned + length, kHugePage - skipped);
    madvise(aligned, length, MADV_HUGEPAGE);
    return aligned;
}

void freeAligned(void* memory, std::size_t bytes) noexcept {
    if (bytes < kLargeBlock) {
        freeSmall(memory);
    } else {
        munmap(memory, roundUp(bytes, kHugePage));
    }
}

} // namespace kiloloop
