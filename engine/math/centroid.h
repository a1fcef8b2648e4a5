#pragma once

#include "core/anywhere.h"

namespace kiloloop {

/// The light above the threshold in part of a subaperture, and its moments about the centre, in pixels.
struct Moments {
    float light = 0;
    float x = 0;
    float y = 0;

    /// NaN counts as light, so that it reaches the result and rejects the frame.
    KILOLOOP_ANYWHERE static Moments ofPixel(float value, float threshold, float fromCentreX, float fromCentreY) {
        const float light = value <= threshold ? value * 0 : value - threshold;
        return {light, light * fromCentreX, light * fromCentreY};
    }
    KILOLOOP_ANYWHERE Moments operator+(const Moments& other) const {
        return {light + other.light, x + other.x, y + other.y};
    }
};

/// How a centroid along one axis becomes a slope. Both are 0 for a slope that is not in use.
struct SlopeTerms {
    float scale = 0;
    float reference = 0;

    /// A dark subaperture gives 0.
    KILOLOOP_ANYWHERE float slope(float centroid, float light) const {
        return light == 0 ? 0 : scale * centroid + reference;
    }
};

/// One subaperture, for a device that finds centroids.
struct alignas(16) SpotTerms {
    /// The window's first pixel in the frame, and the subaperture's centre from that pixel.
    int corner = 0;
    float centreX = 0;
    float centreY = 0;
    SlopeTerms x;
    SlopeTerms y;
};

} // namespace kiloloop
