#pragma once

#include "math/controller.h"

#include <cstdint>
#include <span>

/// Element-by-element work on a mirror's shape, for the frame path, built for each instruction set. The span gives the
/// count.
namespace kiloloop {

/// `result = clip(base + (own - shift), low, high)`.
void addWithin(const float* base, const float* own, float shift, const float* low, const float* high,
               std::span<float> result) noexcept;
float largestMagnitude(std::span<const float> values) noexcept;
float largestDifference(std::span<const float> a, std::span<const float> b) noexcept;
/// The same, of the elements that are 1 in `counted`.
float largestDifferenceWhere(std::span<const std::uint8_t> counted, const float* a, const float* b) noexcept;

struct CellCounts {
    unsigned all = 0;
    unsigned nonZero = 0;
};

/// Of the elements that are 1 in `counted`.
CellCounts countNonZero(std::span<const std::uint8_t> counted, const float* values) noexcept;

struct StrokeUse {
    /// How far the furthest actuator is from the middle of its stroke, with 1 at either end.
    double used = 0;
    /// The share of actuators that are at an end.
    double saturated = 0;
};

/// Of the elements that are 1 in `real` and have room to move. Their stroke is in `cells`, or is `all` if that is
/// empty.
StrokeUse strokeUseOf(std::span<const float> shape, const std::uint8_t* real, Bounds all,
                      std::span<const Bounds> cells) noexcept;

} // namespace kiloloop
