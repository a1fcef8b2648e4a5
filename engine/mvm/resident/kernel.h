#pragma once

#include "mvm/resident/protocol.h"

#include <cuda_runtime_api.h>

namespace kiloloop::resident {

/// Lets the kernel have all of a block's shared memory on the current device.
cudaError_t allowSharedMemory(int bytesPerBlock) noexcept;

cudaError_t launchKernel(const Launch& launch, bool halves, cudaStream_t queue) noexcept;

} // namespace kiloloop::resident
