#pragma once

#include "image/pixel_type.h"
#include "math/controller.h"
#include "math/pixel.h"

/// The host's element-by-element work on the frame path, built for each instruction set. The span gives the count.
namespace kiloloop {

/// Floats that vector code may read, and ignore, past the end of a vector.
inline constexpr std::size_t kVectorOverread = 64;

/// `weight` may be null where it would be all ones.
void decodeLight(PixelType type, const void* pixels, const float* dark, const float* weight,
                 std::span<float> light) noexcept;
/// In float64.
double sumLight(std::span<const float> light) noexcept;
void scaleLight(const float* light, PixelScale scale, const float* reference, std::span<float> result) noexcept;
void multiplyEach(const float* left, const float* right, std::span<float> result) noexcept;
void addTo(std::span<float> sums, const float* terms) noexcept;

/// `sums -= a x + b y`. A result that is so small that it would soon be subnormal, and slow, becomes 0.
void subtractProducts(std::span<float> sums, const float* a, const float* x, const float* b, const float* y) noexcept;

struct PixelSums {
    double sum = 0;
    double squares = 0;
    double negativeSquares = 0;
    /// Of each pixel times the next.
    double neighbours = 0;
    /// Of each pixel times its entry in `selection`.
    double selected = 0;
    /// The largest magnitude.
    float peak = 0;
};

/// Pixels whose magnitude is above `ceiling` count as 0.
PixelSums sumPixels(std::span<const float> light, const float* selection, float ceiling) noexcept;

struct GateCounts {
    std::size_t notFinite = 0;
    /// Values that, before the stroke, lie further than `maxStep` from where they were.
    std::size_t largeSteps = 0;
};

/// The last step before any output: adds the offset, tests for finiteness, and only then clips.
GateCounts gate(const float* values, const float* offset, Bounds stroke, std::span<float> output) noexcept;
/// As `gate`, but it also counts the steps from `from` that are too large.
GateCounts gateStep(const float* values, const float* offset, Bounds stroke, const float* from, float maxStep,
                    std::span<float> output) noexcept;

/// Of as many values as the span has.
float sumOfProducts(std::span<const float> values, const float* weights) noexcept;

} // namespace kiloloop
