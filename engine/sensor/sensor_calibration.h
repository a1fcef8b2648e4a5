#pragma once

#include "image/image.h"
#include "mvm/mvm_spec.h"
#include "sensor/lenslets.h"
#include "sensor/light.h"

namespace kiloloop {

/// How a Shack-Hartmann sensor's spots become slopes.
struct SpotCalibration {
    bool operator==(const SpotCalibration&) const = default;

    Lenslets lenslets;
    /// Those of which either slope is in use.
    std::vector<Subaperture> subapertures;
    /// For each slope: 1 if it is in use, and what is added to it.
    std::vector<float> used;
    std::vector<float> reference;
};

/// The sensor stage's arithmetic, from a camera's frame to what the reconstructor takes. It never changes.
struct SensorCalibration {
    /// Of what the reconstructor takes.
    Shape valueShape() const { return spots ? spots->lenslets.slopeShape() : shape; }

    /// For a Shack-Hartmann.
    SlopeTerms slopeTerms(std::size_t slope) const noexcept {
        return {static_cast<float>(alpha) * spots->used[slope], spots->reference[slope]};
    }

    /// Of the camera's whole frame.
    Shape shape;
    unsigned bands = 1;
    /// Null for a Shack-Hartmann whose camera has not been seen yet.
    std::shared_ptr<const PixelTerms> pixels;
    /// As it was given; `pixels` has it folded in. May be null.
    std::shared_ptr<const Image> mask;
    bool darkSubtracted = false;
    double alpha = 1;
    Flux flux = Flux::None;
    /// For `Flux::Given`.
    std::string fluxStream;
    LightLimits light;
    /// Null where the pixels go straight to the reconstructor.
    std::shared_ptr<const SpotCalibration> spots;
};

} // namespace kiloloop
