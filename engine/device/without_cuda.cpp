#include "core/error.h"
#include "device/gpu_context.h"

namespace kiloloop {

const GpuInventory& gpuInventory() {
    static const GpuInventory inventory{.whyNone = "kiloloop was built without CUDA (install nvcc and build again)"};
    return inventory;
}

bool builtWithCuda() {
    return false;
}

std::optional<std::size_t> gpuBytesInUse(int /*index*/) {
    return {};
}

GpuContext& GpuContext::of(int /*index*/) {
    throw SetupError{"There is no GPU: " + gpuInventory().whyNone + '.'};
}

} // namespace kiloloop
