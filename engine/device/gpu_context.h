#pragma once

#include "device/inventory.h"
#include "device/sm_allocator.h"

#include <functional>
#include <memory>
#include <span>
#include <string_view>

struct CUstream_st;
struct CUevent_st;
struct cublasContext;

namespace kiloloop {

/// A non-blocking CUDA stream.
using CudaStream = std::shared_ptr<CUstream_st>;
using GpuEvent = std::shared_ptr<CUevent_st>;

/// The one owner of a GPU's memory and handles. Several CUDA calls wait until every resident kernel has ended; the
/// context avoids them, puts them off, or has the kernels step aside. Any thread but a loop's own, unless `noexcept`.
/// Every method makes this GPU the thread's current device.
class GpuContext {
public:
    /// Lives as long as the process.
    static GpuContext& of(int index);

    virtual ~GpuContext() = default;

    virtual const GpuInfo& info() const noexcept = 0;
    virtual SmAllocator& smAllocator() noexcept = 0;
    virtual void makeCurrent() const noexcept = 0;
    virtual std::size_t freeBytes() const = 0;

    /// Not cleared. Whoever drops the last reference must know that the GPU has finished with it.
    template <typename T>
    std::shared_ptr<T> allocate(std::size_t count, std::string_view what) {
        return std::static_pointer_cast<T>(allocateBytes(count * sizeof(T), what));
    }
    /// Host memory that every GPU can address. Not cleared either.
    template <typename T>
    std::shared_ptr<T> allocatePinned(std::size_t count) {
        return std::static_pointer_cast<T>(allocatePinnedBytes(count * sizeof(T)));
    }
    /// Lets the GPU read memory that `owner` keeps alive, and gives the address to use. Null where the driver refuses.
    virtual std::shared_ptr<const std::byte> expose(std::span<std::byte> memory, std::shared_ptr<void> owner) = 0;

    /// Fills device memory in pieces small enough not to delay a loop's own traffic. `fill` is given a piece to write
    /// and its offset; every piece but the last is a whole number of `grain` bytes.
    using Filler = std::function<void(std::span<std::byte> piece, std::size_t offset)>;
    virtual void upload(void* destination, std::size_t bytes, std::size_t grain, const Filler& fill) = 0;
    template <typename T>
    std::shared_ptr<T> uploaded(std::span<const T> values, std::string_view what) {
        std::shared_ptr<T> memory = allocate<T>(values.size(), what);
        upload(memory.get(), values.size_bytes(), 1, [&](std::span<std::byte> piece, std::size_t offset) {
            std::copy_n(std::as_bytes(values).data() + offset, piece.size(), piece.data());
        });
        return memory;
    }

    virtual CudaStream makeCudaStream() = 0;
    /// Queues a copy in any direction.
    virtual void copy(const CudaStream& queue, void* to, const void* from, std::size_t bytes) = 0;
    virtual void finish(const CudaStream& queue) = 0;
    /// The same for the frame path. Returns null, or why the GPU will not answer: see `awaitGpu`.
    virtual const char* spinUntilIdle(const CudaStream& queue, const std::atomic<bool>* abandoned) const noexcept = 0;
    virtual GpuEvent makeEvent() = 0;
    virtual void record(const CudaStream& queue, const GpuEvent& event) = 0;
    /// Waits for the later one.
    virtual double secondsBetween(const GpuEvent& earlier, const GpuEvent& later) = 0;

    /// For a call that might wait for resident kernels. If it is slow to return, they are asked to leave.
    virtual void callThatMayWait(const std::function<void()>& call) = 0;
    /// The same, with sole use of the GPU's cuBLAS handle.
    virtual void withBlas(const std::function<void(cublasContext*)>& call) = 0;

protected:
    virtual std::shared_ptr<void> allocateBytes(std::size_t bytes, std::string_view what) = 0;
    virtual std::shared_ptr<void> allocatePinnedBytes(std::size_t bytes) = 0;
};

} // namespace kiloloop
