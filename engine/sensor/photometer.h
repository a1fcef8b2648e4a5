#pragma once

#include "mvm/mvm_spec.h"
#include "sensor/light.h"

#include <optional>

namespace kiloloop {

/// Measures the star in frames whose dark and weights have been applied.
class Photometer {
public:
    virtual ~Photometer() = default;

    /// Nothing for a frame that holds NaN. Fit for the frame path, of one thread at a time.
    virtual std::optional<Light> measure(std::span<const float> pixels) noexcept = 0;
};

/// What is known of a sensor whose pixels go straight into the matrix, such as a pyramid.
struct PixelOptics {
    /// Pixels of weight 0 are left out.
    std::span<const float> weights;
    /// What a lit frame looks like; empty where that is not known.
    std::span<const float> reference;
    /// Whether the reference also says how bright a lit frame is.
    bool referenceInCounts = false;
    bool darkSubtracted = false;
};

/// Where the reference shows unlit pixels, it measures bias and sky in those. Otherwise it has only the sum.
std::unique_ptr<Photometer> makePixelPhotometer(const PixelOptics& optics);

/// Whether the reference is a picture of a lit camera, as opposed to slopes or coefficients.
[[nodiscard]] bool showsLitCamera(const PixelOptics& optics);

/// Whether one pixel is so far above all the other light that no exposure could have given it.
inline bool isImpossiblePixel(double peak, double otherLight) noexcept {
    return otherLight > 0 && peak > 1000 * otherLight && peak > 1e6;
}

/// For a frame with no pattern to look for. Noise about a subtracted dark is often negative, and light is not.
double snrOfLevel(double mean, double meanSquareOfNegatives) noexcept;

} // namespace kiloloop
