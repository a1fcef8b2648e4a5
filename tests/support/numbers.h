#pragma once

#include "image/image.h"

#include <span>
#include <vector>

namespace kiloloop::test {

using Values = std::vector<float>;
using Exact = std::vector<double>;

/// Evenly between `middle - spread` and `middle + spread`, the same for the same seed.
Values randomValues(std::size_t count, std::uint64_t seed, float spread = 1, float middle = 0);
Values valuesOf(const Image& image);
Exact exact(std::span<const float> values);

/// Each image of the stack times the frame.
Exact extracted(std::span<const float> stack, const Exact& frame);
/// The sum of the images, each times its coefficient.
Exact expanded(std::span<const float> stack, const Exact& coefficients);

/// In the 2-norm; infinite where the sizes differ or a value is NaN.
double relativeError(std::span<const float> got, const Exact& wanted);
/// A round mirror's actuators, on a square of that side.
Image roundMask(std::size_t side);
/// A ramp in x on the cells that are not 0 in the mask, without piston.
Values tipOn(const Image& mask);
double correlation(std::span<const float> a, std::span<const float> b);

} // namespace kiloloop::test
