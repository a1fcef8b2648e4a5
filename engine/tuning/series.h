#pragma once

#include "mvm/cpu/frame_kernels.h"

namespace kiloloop {

inline double meanSquareOf(std::span<const float> values) {
    return sumOfProducts(values, values.data()) / static_cast<double>(values.size());
}

} // namespace kiloloop
