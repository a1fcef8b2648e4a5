#pragma once

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "device/device_id.h"
#include "device/gpu_context.h"

#include <cstdint>

namespace kiloloop::parallel {

using Index = std::int64_t;

/// [begin, end). Empty where `end` is not beyond `begin`.
struct Range {
    Index begin = 0;
    Index end = 0;

    constexpr Index size() const { return end > begin ? end - begin : 0; }
    /// One of `parts` consecutive shares, which differ in size by 1 at most.
    constexpr Range part(Index which, Index parts) const {
        const Index share = size() / parts;
        const Index longer = size() % parts;
        const Index first = begin + which * share + (which < longer ? which : longer);
        return {first, first + share + (which < longer ? 1 : 0)};
    }
    bool operator==(const Range&) const = default;
};

constexpr Range upTo(std::size_t count) {
    return {0, static_cast<Index>(count)};
}

/// Where kernels run: on CPU threads, at once, or on a CUDA stream of its own, in order. One thread at a time uses it.
class Executor {
public:
    /// The calling thread alone.
    Executor() : Executor(DeviceId{}, 1) {}
    /// `threads` is for the CPU; 0 means every core.
    explicit Executor(DeviceId device, unsigned threads = 0);
    Executor(const Executor&) = delete;
    Executor& operator=(const Executor&) = delete;
    ~Executor();

    /// Null on the CPU.
    GpuContext* gpu() const noexcept { return m_gpu; }
    const CudaStream& queue() const noexcept { return m_queue; }

    /// Memory that this executor's kernels can use. Not cleared.
    template <typename T>
    std::shared_ptr<T> allocate(std::size_t count) {
        return m_gpu != nullptr ? m_gpu->allocate<T>(count, "A kernel's data") : allocateOnHost<T>(count);
    }
    /// Memory that both they and the host can use.
    template <typename T>
    std::shared_ptr<T> allocateShared(std::size_t count) {
        return m_gpu != nullptr ? m_gpu->allocatePinned<T>(count) : allocateOnHost<T>(count);
    }
    template <typename T>
    std::shared_ptr<T> uploaded(std::span<const T> values) {
        std::shared_ptr<T> memory = allocate<T>(values.size());
        copy(memory.get(), values.data(), values.size());
        finish();
        return memory;
    }

    /// In any direction, and in order with the kernels.
    template <typename T>
    void copy(T* to, const T* from, std::size_t count) {
        copyBytes(to, from, count * sizeof(T));
    }
    /// Waits for everything begun so far.
    void finish();

    /// For `reduce`: memory that grows when it must, and is otherwise reused. The host can read `sharedScratch`.
    void* scratch(std::size_t bytes) { return reuse(m_scratch, bytes, false); }
    void* sharedScratch(std::size_t bytes) { return reuse(m_sharedScratch, bytes, true); }

    /// On the CPU, calls `job(part, parts)` for each part. Work of a few thousand items stays on this thread.
    template <typename Job>
    unsigned share(Index items, const Job& job) {
        constexpr Index kWorthSharing = 8192;
        const unsigned parts = items < kWorthSharing ? 1 : m_pool.size();
        if (parts == 1) job(0U, 1U);
        if (parts > 1) m_pool.run([&](unsigned part) { job(part, parts); });
        return parts;
    }
    unsigned threads() const noexcept { return m_pool.size(); }

private:
    struct Scratch {
        std::shared_ptr<std::byte> memory;
        std::size_t bytes = 0;
    };

    void* reuse(Scratch& scratch, std::size_t bytes, bool shared);
    template <typename T>
    static std::shared_ptr<T> allocateOnHost(std::size_t count) {
        const std::size_t bytes = count * sizeof(T);
        return {static_cast<T*>(allocateAligned(bytes)), [bytes](T* memory) { freeAligned(memory, bytes); }};
    }
    void copyBytes(void* to, const void* from, std::size_t bytes);

    GpuContext* m_gpu;
    ThreadPool m_pool;
    CudaStream m_queue;
    std::optional<SmLease> m_lease;
    Scratch m_scratch;
    Scratch m_sharedScratch;
};

} // namespace kiloloop::parallel
