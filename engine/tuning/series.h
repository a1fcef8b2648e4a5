#pragma once

#include <span>

namespace kiloloop {

/// Of as many values as `a` has.
inline float sumOfProducts(std::span<const float> a, const float* b) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
    return sum;
}

inline double meanSquareOf(std::span<const float> values) {
    return sumOfProducts(values, values.data()) / static_cast<double>(values.size());
}

} // namespace kiloloop
