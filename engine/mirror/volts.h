#pragma once

#include "image/pixel_type.h"
#include <array>
#include <span>
#include <string_view>

namespace kiloloop {

/// How a mirror's shape becomes what its electronics take.
struct VoltsLaw {
    enum class Curve : std::uint8_t { Linear, Sqrt };
    static constexpr std::array<std::string_view, 2> kCurveNames{"linear", "sqrt"};

    /// Before rounding.
    double of(float position) const noexcept;
    void convert(std::span<const float> shape, std::span<double> volts) const noexcept;
    bool operator==(const VoltsLaw&) const = default;

    Curve curve = Curve::Linear;
    double scale = 1;
    double offset = 0;
};

/// Whether a pixel of that type holds the value, once it has been rounded.
[[nodiscard]] bool typeHolds(PixelType type, double value) noexcept;

} // namespace kiloloop
