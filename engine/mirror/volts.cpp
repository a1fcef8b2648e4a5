#include "mirror/volts.h"
#include <cmath>
#include <limits>
#include <type_traits>

namespace kiloloop {

double VoltsLaw::of(float position) const noexcept {
    return offset + scale * (curve == Curve::Sqrt ? std::sqrt(static_cast<double>(position)) : position);
}

void VoltsLaw::convert(std::span<const float> shape, std::span<double> volts) const noexcept {
    const VoltsLaw law = *this; // A copy, which the stores cannot alias.
    for (std::size_t cell = 0; cell < shape.size(); ++cell) volts[cell] = law.of(shape[cell]);
}

bool typeHolds(PixelType type, double value) noexcept {
    return visitPixelType(type, [&]<typename Pixel>(Pixel) {
        using Limits = std::numeric_limits<Pixel>;
        if constexpr (std::is_integral_v<Pixel>) {
            return std::nearbyint(value) >= static_cast<double>(Limits::min()) &&
                   std::nearbyint(value) <= static_cast<double>(Limits::max());
        } else {
            constexpr double kLargestHalf = 65504;
            return std::abs(value) <= (type == PixelType::F16   ? kLargestHalf
                                       : type == PixelType::F32 ? std::numeric_limits<float>::max()
                                                                : std::numeric_limits<double>::max());
        }
    });
}

} // namespace kiloloop
