#pragma once

/// Marks a function or lambda that runs on the CPU and, where nvcc builds it, on a GPU too.
#ifdef __CUDACC__
#define KILOLOOP_ANYWHERE __host__ __device__
#else
#define KILOLOOP_ANYWHERE
#endif

namespace kiloloop {

template <typename T>
KILOLOOP_ANYWHERE constexpr T divideUp(T value, T divisor) {
    return (value + divisor - 1) / divisor;
}

template <typename T>
KILOLOOP_ANYWHERE constexpr T roundUp(T value, T multiple) {
    return divideUp(value, multiple) * multiple;
}

} // namespace kiloloop
