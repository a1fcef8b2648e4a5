#pragma once

#include "core/anywhere.h"

#include <cmath>
#include <type_traits>

namespace kiloloop {

/// The light in one pixel. One of weight 0 is left out, whatever it holds.
template <typename Pixel>
KILOLOOP_ANYWHERE inline float lightIn(Pixel pixel, float dark, float weight) {
    // Wider pixels would lose their last digits on the way to float, before the dark had made them small.
    using Exact = std::conditional_t<(sizeof(Pixel) > 2 && !std::is_same_v<Pixel, float>), double, float>;
    const float light = weight * static_cast<float>(static_cast<Exact>(pixel) - dark);
    return weight != 0 ? light : 0;
}

/// `alpha / flux` as the sum of two floats. Rounding it to one would shift every pixel the same way, and what is left
/// of a frame after the reference is small enough to show that.
struct PixelScale {
    KILOLOOP_ANYWHERE explicit PixelScale(double scale)
        : high(static_cast<float>(scale)), low(static_cast<float>(scale - static_cast<double>(high))) {}

    float high;
    float low;
};

/// The factor for a frame's light, or NaN for a flux that rejects the frame.
KILOLOOP_ANYWHERE inline double scaleFor(double alpha, double flux) {
    return flux > 0 && flux < HUGE_VAL ? alpha / flux : NAN;
}

/// What the matrix multiplies. `reference` has beta, the mask and its own normalisation in it.
KILOLOOP_ANYWHERE inline float calibrated(float light, PixelScale scale, float reference) {
    return (light * scale.high + reference) + light * scale.low;
}

/// How far off a guess of the flux was. NaN for a flux that rejects the frame.
KILOLOOP_ANYWHERE inline float fluxExcess(double guess, double flux) {
    return static_cast<float>(scaleFor(guess, flux) - 1);
}

/// A product made with a guessed flux, put right.
KILOLOOP_ANYWHERE inline float withTrueFlux(float product, float excess, float ofReference) {
    return product + excess * (product - ofReference);
}

} // namespace kiloloop
