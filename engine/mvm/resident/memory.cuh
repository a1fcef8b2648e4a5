#pragma once

#include "mvm/resident/protocol.h"

/// Loads and stores that others must see, or that must see others, and the clock that bounds every wait.
namespace kiloloop::resident {

/// With no frame for this long the kernel ends, and leaves the GPU to others.
constexpr std::uint32_t kIdleNanoseconds = 250'000'000;
/// No block waits longer than this for another.
constexpr std::uint32_t kTimeoutNanoseconds = 2'000'000'000;

/// Wraps every 4.3 seconds.
__device__ inline std::uint32_t nanoseconds() {
    std::uint32_t time;
    asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(time));
    return time;
}

/// For a spinning wait. It reads the clock rarely, so that a short wait never does.
class Timeout {
public:
    __device__ bool due() { return ++m_turns % 64 == 0; }
    __device__ bool passed(std::uint32_t limit) {
        const std::uint32_t now = nanoseconds() | 1;
        if (m_begun == 0) m_begun = now;
        return now - m_begun > limit;
    }

private:
    std::uint32_t m_turns = 0;
    std::uint32_t m_begun = 0;
};

/// Past every cache that could be stale. A value of 16 bytes is whole only in each of its words.
template <typename T>
__device__ T loadFresh(const T* address) {
    if constexpr (sizeof(T) == 16) {
        uint4 words;
        asm volatile("ld.volatile.global.v4.u32 {%0,%1,%2,%3}, [%4];"
                     : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                     : "l"(address)
                     : "memory");
        return bitsAs<T>(words);
    } else {
        using Word =
            std::conditional_t<sizeof(T) == 8, std::uint64_t,
                               std::conditional_t<sizeof(T) == 4, std::uint32_t,
                                                  std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>>;
        return bitsAs<T>(Word{*reinterpret_cast<const volatile Word*>(address)});
    }
}

template <typename T>
__device__ void storeFresh(T* address, T value) {
    if constexpr (sizeof(T) == 16) {
        const auto words = bitsAs<uint4>(value);
        asm volatile("st.volatile.global.v4.u32 [%0], {%1,%2,%3,%4};" ::"l"(address), "r"(words.x), "r"(words.y),
                     "r"(words.z), "r"(words.w)
                     : "memory");
    } else {
        using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
        *reinterpret_cast<volatile Word*>(address) = bitsAs<Word>(value);
    }
}

/// Whatever was written before the ticket is visible after this load.
__device__ inline Doorbell acquireDoorbell(const Doorbell* doorbell) {
    std::uint64_t factor;
    std::uint64_t signal;
    asm volatile("ld.acquire.sys.global.v2.u64 {%0,%1}, [%2];" : "=l"(factor), "=l"(signal) : "l"(doorbell) : "memory");
    return {factor, bitsAs<Signal>(signal)};
}

/// For the other blocks of the grid. A release would cost 0.4 us a frame, and the leader has written nothing for them:
/// what they go on to read is the host's, which was visible before the ticket, and which they load past every cache.
__device__ inline void relayDoorbell(Doorbell* relay, const Doorbell& doorbell) {
    asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1,%2};" ::"l"(relay), "l"(doorbell.taggedFactor),
                 "l"(bitsAs<std::uint64_t>(doorbell.signal))
                 : "memory");
}

/// Tells L2 to keep a line before all others, or to drop it first.
__device__ inline std::uint64_t cachePolicy([[maybe_unused]] bool keep) {
#if __CUDA_ARCH__ >= 800
    std::uint64_t kept;
    std::uint64_t dropped;
    asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(kept));
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(dropped));
    return keep ? kept : dropped;
#else
    return 0;
#endif
}

/// Volatile, so that the compiler leaves a load that is made ahead of time where it is.
__device__ inline uint4 loadMatrix(const uint4* address, [[maybe_unused]] std::uint64_t policy) {
    uint4 words;
#if __CUDA_ARCH__ >= 800
    asm volatile("ld.global.nc.L1::no_allocate.L2::cache_hint.v4.u32 {%0,%1,%2,%3}, [%4], %5;"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(address), "l"(policy));
#else
    asm volatile("ld.global.nc.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(address));
#endif
    return words;
}

/// The run of `total` items that falls to this block.
struct BlockRange {
    __device__ BlockRange(int total, int perBlock)
        : first(static_cast<int>(blockIdx.x) * perBlock), count(max(0, min(perBlock, total - first))) {}

    int first;
    int count;
};

/// The columns of a matrix that go with one band.
struct BandColumns {
    std::size_t first;
    int count;
};

} // namespace kiloloop::resident
