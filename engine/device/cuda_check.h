#pragma once

#include "core/error.h"

#include <cuda_runtime_api.h>

#include <string>

namespace kiloloop {

/// `doing` completes "while ...".
inline void check(cudaError_t status, const char* doing) {
    if (status == cudaSuccess) return;
    cudaGetLastError(); // Or the next launch would report it again.
    throw Error{std::string{"CUDA failed while "} + doing + ": " + cudaGetErrorString(status) + '.'};
}

/// Kernels are loaded when a GPU is first used, since loading one later waits for every resident kernel to end.
bool registerKernel(const void* kernel);

/// Naming this for a kernel registers it before main.
template <auto Kernel>
inline const bool kRegistered = registerKernel(reinterpret_cast<const void*>(Kernel));

} // namespace kiloloop
