#include "mirror/shape_kernels.h"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mirror/shape_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kiloloop::HWY_NAMESPACE {

/// Magnitudes are in the order of their bits, and the compiler vectorises the largest of integers.
template <typename Term>
float largestOf(std::size_t count, const Term& term) {
    std::int32_t largest = 0;
    for (std::size_t i = 0; i < count; ++i) largest = std::max(largest, std::bit_cast<std::int32_t>(std::abs(term(i))));
    return std::bit_cast<float>(largest);
}

void addWithin(const float* base, const float* own, float shift, const float* low, const float* high,
               std::span<float> result) {
#pragma omp simd
    for (std::size_t i = 0; i < result.size(); ++i)
        result[i] = Bounds{low[i], high[i]}.clip(base[i] + (own[i] - shift));
}

float largestMagnitude(std::span<const float> values) {
    return largestOf(values.size(), [&](std::size_t i) { return values[i]; });
}

float largestDifference(std::span<const float> a, std::span<const float> b) {
    return largestOf(a.size(), [&](std::size_t i) { return a[i] - b[i]; });
}

float largestDifferenceWhere(std::span<const std::uint8_t> counted, const float* a, const float* b) {
    return largestOf(counted.size(), [&](std::size_t i) { return static_cast<float>(counted[i]) * (a[i] - b[i]); });
}

CellCounts countNonZero(std::span<const std::uint8_t> counted, const float* values) {
    CellCounts counts;
    for (std::size_t i = 0; i < counted.size(); ++i) {
        counts.all += counted[i];
        counts.nonZero += counted[i] & (values[i] != 0 ? 1U : 0U);
    }
    return counts;
}

template <typename StrokeAt>
StrokeUse useOf(std::span<const float> shape, const std::uint8_t* real, const StrokeAt& strokeAt) {
    unsigned actuators = 0;
    unsigned saturated = 0;
    const float furthest = largestOf(shape.size(), [&](std::size_t i) {
        const auto [low, high] = strokeAt(i);
        const float half = high / 2 - low / 2;
        const unsigned counted = real[i] & (half > 0 ? 1U : 0U);
        const float used = std::abs(shape[i] - (low / 2 + high / 2)) / half;
        actuators += counted;
        saturated += counted & ((shape[i] <= low ? 1U : 0U) | (shape[i] >= high ? 1U : 0U));
        return (counted & (used > 0 ? 1U : 0U)) != 0 ? used : 0;
    });
    return {furthest, static_cast<double>(saturated) / std::max(actuators, 1U)};
}

StrokeUse measureStrokeUse(std::span<const float> shape, const std::uint8_t* real, Bounds all,
                           std::span<const Bounds> cells) {
    if (cells.empty()) return useOf(shape, real, [all](std::size_t /*cell*/) { return all; });
    return useOf(shape, real, [cells](std::size_t cell) { return Bounds{cells[cell].low, cells[cell].high}; });
}

} // namespace kiloloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kiloloop {

HWY_EXPORT(addWithin);
HWY_EXPORT(largestMagnitude);
HWY_EXPORT(largestDifference);
HWY_EXPORT(largestDifferenceWhere);
HWY_EXPORT(countNonZero);
HWY_EXPORT(measureStrokeUse);

void addWithin(const float* base, const float* own, float shift, const float* low, const float* high,
               std::span<float> result) noexcept {
    HWY_DYNAMIC_DISPATCH(addWithin)(base, own, shift, low, high, result);
}

float largestMagnitude(std::span<const float> values) noexcept {
    return HWY_DYNAMIC_DISPATCH(largestMagnitude)(values);
}

float largestDifference(std::span<const float> a, std::span<const float> b) noexcept {
    return HWY_DYNAMIC_DISPATCH(largestDifference)(a, b);
}

float largestDifferenceWhere(std::span<const std::uint8_t> counted, const float* a, const float* b) noexcept {
    return HWY_DYNAMIC_DISPATCH(largestDifferenceWhere)(counted, a, b);
}

CellCounts countNonZero(std::span<const std::uint8_t> counted, const float* values) noexcept {
    return HWY_DYNAMIC_DISPATCH(countNonZero)(counted, values);
}

StrokeUse strokeUseOf(std::span<const float> shape, const std::uint8_t* real, Bounds all,
                      std::span<const Bounds> cells) noexcept {
    return HWY_DYNAMIC_DISPATCH(measureStrokeUse)(shape, real, all, cells);
}

} // namespace kiloloop
#endif
