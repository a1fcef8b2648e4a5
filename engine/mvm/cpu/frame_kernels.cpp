#include "mvm/cpu/frame_kernels.h"

#include <algorithm>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mvm/cpu/frame_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

// Plain loops over the laws, which the compiler vectorises for each of Highway's targets.
HWY_BEFORE_NAMESPACE();
namespace kiloloop::HWY_NAMESPACE {

template <typename Pixel>
HWY_NOINLINE void decodeEach(const Pixel* pixels, const float* dark, const float* weight, std::span<float> light) {
    if (weight == nullptr) {
#pragma omp simd
        for (std::size_t i = 0; i < light.size(); ++i) light[i] = lightIn(pixels[i], dark[i], 1);
        return;
    }
#pragma omp simd
    for (std::size_t i = 0; i < light.size(); ++i) light[i] = lightIn(pixels[i], dark[i], weight[i]);
}

void decodeLight(PixelType type, const void* pixels, const float* dark, const float* weight, std::span<float> light) {
    visitPixelType(type,
                   [&]<typename Pixel>(Pixel) { decodeEach(static_cast<const Pixel*>(pixels), dark, weight, light); });
}

double sumLight(std::span<const float> light) {
    constexpr std::size_t kChains = 32;
    double chains[kChains] = {};
    std::size_t i = 0;
    for (; i + kChains <= light.size(); i += kChains) {
        for (std::size_t chain = 0; chain < kChains; ++chain) chains[chain] += light[i + chain];
    }
    double sum = 0;
    for (; i < light.size(); ++i) sum += light[i];
    for (const double chain : chains) sum += chain;
    return sum;
}

void scaleLight(const float* light, PixelScale scale, const float* reference, std::span<float> result) {
#pragma omp simd
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = calibrated(light[i], scale, reference[i]);
}

void multiplyEach(const float* left, const float* right, std::span<float> result) {
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = left[i] * right[i];
}

void addTo(std::span<float> sums, const float* terms) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += terms[i];
}

void subtractProducts(std::span<float> sums, const float* a, const float* x, const float* b, const float* y) {
#pragma omp simd
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const float sum = sums[i] - (a[i] * x[i] + b[i] * y[i]);
        sums[i] = std::abs(sum) < 1e-30F ? 0 : sum;
    }
}

/// Whole vectors from `first`, while they end before `end`. Returns where they ended.
template <typename Tag>
std::size_t addPixels(Tag tag, const float* light, const float* selection, float ceiling, std::size_t first,
                      std::size_t end, std::size_t toNext, PixelSums& total) {
    namespace hn = hwy::HWY_NAMESPACE;
    const auto most = hn::Set(tag, ceiling);
    auto sum = hn::Zero(tag);
    auto squares = sum;
    auto negativeSquares = sum;
    auto neighbours = sum;
    auto selected = sum;
    auto peak = sum;
    std::size_t i = first;
    for (; i + hn::Lanes(tag) <= end; i += hn::Lanes(tag)) {
        const auto raw = hn::LoadU(tag, light + i);
        const auto rawNext = hn::LoadU(tag, light + i + toNext);
        const auto value = hn::IfThenZeroElse(hn::Gt(hn::Abs(raw), most), raw);
        const auto negative = hn::Min(value, hn::Zero(tag));
        sum = hn::Add(sum, value);
        squares = hn::MulAdd(value, value, squares);
        negativeSquares = hn::MulAdd(negative, negative, negativeSquares);
        neighbours = hn::MulAdd(value, hn::IfThenZeroElse(hn::Gt(hn::Abs(rawNext), most), rawNext), neighbours);
        selected = hn::MulAdd(value, hn::LoadU(tag, selection + i), selected);
        peak = hn::Max(peak, hn::Abs(raw));
    }
    total.sum += hn::GetLane(hn::SumOfLanes(tag, sum));
    total.squares += hn::GetLane(hn::SumOfLanes(tag, squares));
    total.negativeSquares += hn::GetLane(hn::SumOfLanes(tag, negativeSquares));
    total.neighbours += toNext != 0 ? hn::GetLane(hn::SumOfLanes(tag, neighbours)) : 0;
    total.selected += hn::GetLane(hn::SumOfLanes(tag, selected));
    total.peak = std::max(total.peak, hn::GetLane(hn::MaxOfLanes(tag, peak)));
    return i;
}

PixelSums sumPixels(std::span<const float> light, const float* selection, float ceiling) {
    constexpr std::size_t kChunk = 1024; // Short enough for sums in float to keep the noise under a large bias.
    const hwy::HWY_NAMESPACE::ScalableTag<float> wide;
    const hwy::HWY_NAMESPACE::CappedTag<float, 1> single;
    const std::size_t last = light.size() - 1;
    PixelSums total;
    std::size_t done = 0;
    while (done + Lanes(wide) <= last)
        done = addPixels(wide, light.data(), selection, ceiling, done, std::min(done + kChunk, last), 1, total);
    addPixels(single, light.data(), selection, ceiling, done, last, 1, total);
    addPixels(single, light.data(), selection, ceiling, last, last + 1, 0, total);
    return total;
}

template <bool Stepping>
GateCounts gateEach(const float* values, const float* offset, Bounds stroke, const float* from, float maxStep,
                    std::span<float> output) {
    std::uint32_t notFinite = 0;
    std::uint32_t largeSteps = 0;
    for (std::size_t i = 0; i < output.size(); ++i) {
        const float wanted = values[i] + offset[i];
        notFinite += std::abs(wanted) <= std::numeric_limits<float>::max() ? 0 : 1;
        if constexpr (Stepping) largeSteps += std::abs(wanted - from[i]) > maxStep ? 1 : 0;
        output[i] = stroke.clip(wanted);
    }
    return {notFinite, largeSteps};
}

GateCounts gate(const float* values, const float* offset, Bounds stroke, std::span<float> output) {
    return gateEach<false>(values, offset, stroke, nullptr, 0, output);
}

GateCounts gateStep(const float* values, const float* offset, Bounds stroke, const float* from, float maxStep,
                    std::span<float> output) {
    return gateEach<true>(values, offset, stroke, from, maxStep, output);
}

float sumOfProducts(std::span<const float> values, const float* weights) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < values.size(); ++i) sum += values[i] * weights[i];
    return sum;
}

} // namespace kiloloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kiloloop {

HWY_EXPORT(decodeLight);
HWY_EXPORT(sumLight);
HWY_EXPORT(scaleLight);
HWY_EXPORT(multiplyEach);
HWY_EXPORT(addTo);
HWY_EXPORT(subtractProducts);
HWY_EXPORT(sumOfProducts);
HWY_EXPORT(sumPixels);
HWY_EXPORT(gate);
HWY_EXPORT(gateStep);

void decodeLight(PixelType type, const void* pixels, const float* dark, const float* weight,
                 std::span<float> light) noexcept {
    HWY_DYNAMIC_DISPATCH(decodeLight)(type, pixels, dark, weight, light);
}

double sumLight(std::span<const float> light) noexcept {
    return HWY_DYNAMIC_DISPATCH(sumLight)(light);
}

void scaleLight(const float* light, PixelScale scale, const float* reference, std::span<float> result) noexcept {
    HWY_DYNAMIC_DISPATCH(scaleLight)(light, scale, reference, result);
}

void multiplyEach(const float* left, const float* right, std::span<float> result) noexcept {
    HWY_DYNAMIC_DISPATCH(multiplyEach)(left, right, result);
}

void addTo(std::span<float> sums, const float* terms) noexcept {
    HWY_DYNAMIC_DISPATCH(addTo)(sums, terms);
}

void subtractProducts(std::span<float> sums, const float* a, const float* x, const float* b, const float* y) noexcept {
    HWY_DYNAMIC_DISPATCH(subtractProducts)(sums, a, x, b, y);
}

PixelSums sumPixels(std::span<const float> light, const float* selection, float ceiling) noexcept {
    return HWY_DYNAMIC_DISPATCH(sumPixels)(light, selection, ceiling);
}

GateCounts gate(const float* values, const float* offset, Bounds stroke, std::span<float> output) noexcept {
    return HWY_DYNAMIC_DISPATCH(gate)(values, offset, stroke, output);
}

GateCounts gateStep(const float* values, const float* offset, Bounds stroke, const float* from, float maxStep,
                    std::span<float> output) noexcept {
    return HWY_DYNAMIC_DISPATCH(gateStep)(values, offset, stroke, from, maxStep, output);
}

float sumOfProducts(std::span<const float> values, const float* weights) noexcept {
    return HWY_DYNAMIC_DISPATCH(sumOfProducts)(values, weights);
}

} // namespace kiloloop
#endif
