#include "core/text.h"
#include "core/threads.h"
#include "device/cuda_check.h"
#include "device/device_id.h"
#include "device/gpu_wait.h"
#include "device/pinned_memory.h"

#include <cublas_v2.h>

#include <array>

namespace kiloloop {
namespace {

constexpr std::size_t kUploadPiece = std::size_t{256} << 10;
constexpr Duration kSlowCall = 20ms;

std::vector<const void*>& registeredKernels() {
    static std::vector<const void*> kernels;
    return kernels;
}

class CudaContext final : public GpuContext {
public:
    explicit CudaContext(const GpuInfo& info) : m_info(info), m_smAllocator(info.multiprocessors), m_pinned(*this) {
        check(cudaSetDevice(info.index), "opening the GPU");
        for (const void* kernel : registeredKernels()) {
            cudaFuncAttributes attributes{};
            check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
        }
        check(cudaStreamCreateWithFlags(&m_memoryQueue, cudaStreamNonBlocking), "creating a stream");
    }

    const GpuInfo& info() const noexcept override { return m_info; }
    SmAllocator& smAllocator() noexcept override { return m_smAllocator; }
    void makeCurrent() const noexcept override { cudaSetDevice(m_info.index); }

    std::size_t freeBytes() const override { return m_info.memoryBytes - gpuBytesInUse(m_info.index).value_or(0); }

    std::shared_ptr<const std::byte> expose(std::span<std::byte> memory, std::shared_ptr<void> owner) override {
        makeCurrent();
        return m_pinned.expose(memory, std::move(owner));
    }

    void upload(void* destination, std::size_t bytes, std::size_t grain, const Filler& fill) override {
        const std::size_t step = std::max<std::size_t>(kUploadPiece / grain, 1) * grain;
        const auto staging = allocatePinned<std::byte>(std::min(step, bytes));
        const CudaStream queue = makeCudaStream();
        for (std::size_t offset = 0; offset < bytes; offset += step) {
            const std::size_t size = std::min(step, bytes - offset);
            fill({staging.get(), size}, offset);
            for (std::size_t done = 0; done < size; done += kUploadPiece) {
                copy(queue, static_cast<std::byte*>(destination) + offset + done, staging.get() + done,
                     std::min(kUploadPiece, size - done));
                finish(queue);
            }
        }
    }

    // Reused, so that no two live ones come to share a hardware queue.
    CudaStream makeCudaStream() override {
        makeCurrent();
        const std::scoped_lock lock{m_queuesMutex};
        if (m_spareQueues.empty()) {
            cudaStream_t made{};
            check(cudaStreamCreateWithFlags(&made, cudaStreamNonBlocking), "creating a stream");
            m_spareQueues.push_back(made);
        }
        cudaStream_t queue = m_spareQueues.back();
        m_spareQueues.pop_back();
        return {queue, [this](cudaStream_t returned) {
                    const std::scoped_lock returning{m_queuesMutex};
                    m_spareQueues.push_back(returned);
                }};
    }

    void copy(const CudaStream& queue, void* to, const void* from, std::size_t bytes) override {
        makeCurrent();
        check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue.get()), "copying");
    }

    void finish(const CudaStream& queue) override {
        makeCurrent();
        check(cudaStreamSynchronize(queue.get()), "waiting for the GPU");
    }

    const char* spinUntilIdle(const CudaStream& queue, const std::atomic<bool>* abandoned) const noexcept override {
        makeCurrent();
        return awaitGpu(queue, abandoned, [&] { return cudaStreamQuery(queue.get()) == cudaSuccess; });
    }

    GpuEvent makeEvent() override {
        makeCurrent();
        cudaEvent_t event{};
        check(cudaEventCreate(&event), "creating an event");
        return {event, cudaEventDestroy};
    }

    void record(const CudaStream& queue, const GpuEvent& event) override {
        makeCurrent();
        check(cudaEventRecord(event.get(), queue.get()), "recording an event");
    }

    double secondsBetween(const GpuEvent& earlier, const GpuEvent& later) override {
        makeCurrent();
        float milliseconds = 0;
        check(cudaEventSynchronize(later.get()), "waiting for the GPU");
        check(cudaEventElapsedTime(&milliseconds, earlier.get(), later.get()), "reading the GPU's clock");
        return milliseconds * 1e-3;
    }

    void callThatMayWait(const std::function<void()>& call) override {
        makeCurrent();
        const PeriodicThread watchdog{"kl-watchdog", kSlowCall, [this] { m_smAllocator.clear(); }};
        call();
    }

    void withBlas(const std::function<void(cublasContext*)>& call) override {
        const std::scoped_lock lock{m_blasMutex};
        callThatMayWait([&] {
            if (m_blas == nullptr) {
                if (const cublasStatus_t status = cublasCreate(&m_blas)) {
                    throw Error{fmt::format("cuBLAS failed to start: {}.", cublasGetStatusString(status))};
                }
            }
            call(m_blas);
        });
    }

private:
    std::shared_ptr<void> allocateBytes(std::size_t bytes, std::string_view what) override {
        makeCurrent();
        void* memory = nullptr;
        const cudaError_t status = cudaMallocAsync(&memory, std::max<std::size_t>(bytes, 1), m_memoryQueue);
        if (status == cudaErrorMemoryAllocation) {
            cudaGetLastError();
            throw SetupError{fmt::format("{} needs {}, but gpu{} has {} free.", what,
                                         formatBytes(static_cast<double>(bytes)), m_info.index,
                                         formatBytes(static_cast<double>(freeBytes()))),
                             "Free some of its memory, or use another device."};
        }
        check(status, "allocating memory");
        check(cudaStreamSynchronize(m_memoryQueue), "allocating memory");
        return {memory, [this](void* freed) {
                    makeCurrent();
                    cudaFreeAsync(freed, m_memoryQueue);
                    cudaStreamSynchronize(m_memoryQueue);
                }};
    }

    std::shared_ptr<void> allocatePinnedBytes(std::size_t bytes) override {
        makeCurrent();
        return m_pinned.allocate(bytes);
    }

    GpuInfo m_info;
    SmAllocator m_smAllocator;
    PinnedMemory m_pinned;
    cudaStream_t m_memoryQueue{};
    std::mutex m_queuesMutex;
    std::vector<cudaStream_t> m_spareQueues;
    std::mutex m_blasMutex;
    cublasHandle_t m_blas{};
};

} // namespace

bool registerKernel(const void* kernel) {
    registeredKernels().push_back(kernel);
    return true;
}

GpuContext& GpuContext::of(int index) {
    DeviceId{index}.requirePresent();
    static std::mutex mutex;
    // Never destroyed: CUDA has shut down by then.
    static auto& contexts = *new std::map<int, CudaContext>;
    const std::scoped_lock lock{mutex};
    return contexts.try_emplace(index, gpuInventory().gpus[static_cast<std::size_t>(index)]).first->second;
}

} // namespace kiloloop
