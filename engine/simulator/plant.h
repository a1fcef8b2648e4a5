#pragma once

#include "image/image.h"

#include <array>
#include <memory>
#include <optional>

namespace kiloloop {

/// What the simulator puts between a mirror's command and a sensor's frame.
class Plant {
public:
    struct Conditions {
        std::uint64_t frame = 0;
        /// How far the air has been blown, in frames of the default wind.
        double blown = 0;
        /// These three are multiples of the default.
        float turbulence = 1;
        float noise = 1;
        float light = 1;
        /// Tip, tilt and focus that the optics before the mirror add, in microns rms. A linear plant has only a tip, in
        /// its own unit.
        std::array<float, 3> lowOrders{};
    };
    struct Quality {
        /// Of the sensor's signal, without noise.
        double residualRms = 0;
        std::optional<double> strehl;
    };
    /// What only a simulation can show.
    struct Truth {
        Image phase;
        Image star;
    };

    virtual ~Plant() = default;

    virtual Shape mirrorShape() const = 0;
    virtual Shape sensorShape() const = 0;
    virtual PixelType sensorType() const = 0;
    virtual Quality expose(const Conditions& conditions, std::span<const float> command, std::span<float> frame) = 0;
    /// Of the last exposure. Null for a plant that has no optics.
    virtual const Truth* truth() = 0;
};

/// The built-in plant's sensor.
namespace telescope {
inline constexpr unsigned kLenslets = 10;
inline constexpr unsigned kPitch = 8;
/// Counts: the camera's bias and three times its read noise.
inline constexpr double kThreshold = 109;
/// Enough for any weather that it can be corrected in.
inline constexpr float kStrokeMicrons = 4;

/// 1 for each subaperture that is at least half lit.
Image validLenslets();
/// Three images of the mirror: the tip, tilt and focus, in microns rms, that each actuator's unit command makes.
Image lowOrdersOfMirror();

} // namespace telescope

/// A round pupil, a Shack-Hartmann camera, and a mirror of 11x11 actuators whose commands are microns of wavefront.
std::unique_ptr<Plant> makeTelescope();

/// The sensor sees `response`, a stack of frames, times the command plus a disturbance of the actuators.
std::unique_ptr<Plant> makeLinearPlant(const Image& response, const std::string& name);

} // namespace kiloloop
