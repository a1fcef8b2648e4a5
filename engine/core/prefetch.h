#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

/// Cache lines that another core has used come a hundred nanoseconds each, unless they are asked for together.
namespace kiloloop {

inline constexpr std::size_t kCacheLineBytes = 64;

/// Asks for the start of the memory: no more than a first-level cache can keep.
template <bool ToWrite>
void prefetch(std::span<const std::byte> memory) noexcept {
    constexpr std::size_t kMaxBytes = 24 << 10;
    for (std::size_t at = 0; at < std::min(memory.size(), kMaxBytes); at += kCacheLineBytes) {
#ifdef __x86_64__
        // For the oldest x86-64, which we build for, the compiler would ask for it only to read.
        if constexpr (ToWrite) {
            asm volatile("prefetchw %0" ::"m"(memory[at]));
            continue;
        }
#endif
        __builtin_prefetch(&memory[at], ToWrite ? 1 : 0);
    }
}

/// Moves lines from this core's caches to the shared one, where a device reaches them sooner. Most CPUs ignore it.
inline void demote([[maybe_unused]] std::span<const std::byte> memory) noexcept {
#ifdef __x86_64__
    for (std::size_t at = 0; at < memory.size(); at += kCacheLineBytes) asm volatile("cldemote %0" ::"m"(memory[at]));
#endif
}

} // namespace kiloloop
