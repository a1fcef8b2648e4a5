#pragma once

#include "core/anywhere.h"

#include <cmath>

namespace kiloloop {

struct Bounds {
    float low = -HUGE_VALF;
    float high = HUGE_VALF;

    /// NaN stays NaN.
    KILOLOOP_ANYWHERE float clip(float value) const {
        const float raised = value < low ? low : value;
        return raised > high ? high : raised;
    }
    double range() const { return static_cast<double>(high) - low; }
    bool operator==(const Bounds&) const = default;
};

/// All that one mode's next coefficient depends on, but for the measurement.
struct alignas(16) ModeTerms {
    float held = 0; // (1 - leak) c
    float gain = 0;
    Bounds limit;
};

/// The leaky integrator. What is not finite comes out as NaN, never as the limit.
KILOLOOP_ANYWHERE inline float nextCoefficient(const ModeTerms& terms, float residual) {
    const float wanted = terms.held - terms.gain * residual;
    return terms.limit.clip(wanted) + wanted * 0;
}

} // namespace kiloloop
