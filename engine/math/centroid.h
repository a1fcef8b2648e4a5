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

} // namespace kiloloop
