#pragma once

#include "core/anywhere.h"
#include "core/error.h"
#include "parallel/executor.h"

// The templates differ with the compiler, so each compiler's go by a name of their own.
#ifdef __CUDACC__
#define KILOLOOP_COMPILED_FOR cpu_and_gpu
#include "parallel/cuda_kernels.cuh"
#else
#define KILOLOOP_COMPILED_FOR cpu_only

namespace kiloloop::parallel::gpu {

constexpr auto refuse = [](const auto&...) {
    throw Error{"This kernel was not built for a GPU.", "Put it in a .cu file."};
};
constexpr auto forEach = refuse;
constexpr auto reduce = refuse;
constexpr auto matVec = refuse;

} // namespace kiloloop::parallel::gpu
#endif
