#pragma once

#include <cstdint>
#include <span>

/// Element-by-element work on a mirror's shape, for the frame path, built for each instruction set. The span gives the
/// count.
namespace kiloloop {

/// `result = clip(base + (own - shift), low, high)`.
void addWithin(const float* base, const float* own, float shift, const float* low, const float* high,
               std::span<float> result) noexcept;
float weightedSum(std::span<const float> values, const float* weights) noexcept;
float largestMagnitude(std::span<const float> values) noexcept;
float largestDifference(std::span<const float> a, std::span<const float> b) noexcept;
/// The same, of the elements that are 1 in `counted`.
float largestDifferenceWhere(std::span<const std::uint8_t> counted, const float* a, const float* b) noexcept;

} // namespace kiloloop
