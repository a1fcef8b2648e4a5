#pragma once

#include "device/gpu_context.h"

struct CUgraphExec_st;

namespace kiloloop {

/// One `cublasSgemv` on a column-major matrix, with the copy of its input before it.
struct GemvArguments {
    const float* matrix = nullptr;
    int rows = 0;
    int columns = 0;
    int leadingDimension = 0;
    bool transposed = false;
    const float* pinnedInput = nullptr;
    float* deviceInput = nullptr;
    /// Written by the GPU directly, which saves a copy.
    float* pinnedOutput = nullptr;
    std::span<std::byte> workspace;
    /// Where this is set, it queues what makes `deviceInput`, in place of the copy.
    std::function<void(CUstream_st*)> makeInput{};
};

inline constexpr std::size_t kGemvWorkspaceBytes = std::size_t{4} << 20;

using GpuGraph = std::shared_ptr<CUgraphExec_st>;

/// Captures it, and runs it once, so that no later launch has anything to load.
GpuGraph captureGemv(GpuContext& gpu, const GemvArguments& gemv);

} // namespace kiloloop
