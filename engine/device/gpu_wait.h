#pragma once

#include "core/clock.h"
#include "device/gpu_context.h"

#include <cuda_runtime_api.h>

namespace kiloloop {

/// Spins until `arrived()`. Returns null, or why the GPU will not answer. `queue` holds the work that is awaited.
/// `abandoned`, which may be null, ends the wait early.
template <typename Condition>
const char* awaitGpu(const CudaStream& queue, const std::atomic<bool>* abandoned, const Condition& arrived) noexcept {
    constexpr unsigned kTurnsBetweenChecks = 16384;
    constexpr Duration kTimeout = 3s;
    Instant deadline{};
    for (unsigned turns = 1; !arrived(); ++turns) {
        if (turns % kTurnsBetweenChecks != 0) continue;
        const cudaError_t status = cudaStreamQuery(queue.get());
        if (status != cudaSuccess && status != cudaErrorNotReady) return cudaGetErrorString(status);
        if (abandoned != nullptr && abandoned->load()) return "it was stopped in mid-frame";
        if (deadline == Instant{}) deadline = Clock::now() + kTimeout;
        if (Clock::now() > deadline) return "it did not answer within 3 seconds";
    }
    return nullptr;
}

/// Frees what a GPU may still be using once `finished` has passed: at once if that is soon, and otherwise at some
/// later call. Stopping a loop therefore never hangs on a stalled device.
void releaseAfter(const GpuEvent& finished, std::shared_ptr<void> resources);

} // namespace kiloloop
