#pragma once

#include "sensor/light_stream.h"
#include "sensor/sensor_input.h"
#include "sensor/spot_photometer.h"

namespace kiloloop {

/// A loop's knowledge of the light on its sensor: measured where its input is a camera, and otherwise as the loop
/// ahead of it reports.
class LightMeter {
public:
    /// One that never knows the light.
    LightMeter() = default;
    /// It passes the light on beside the stream `output`, unless that is empty. The streams of `before`, which may be
    /// null, are shared where they are still right.
    LightMeter(const SensorCalibration& sensor, const SensorInput& input, std::string output, const StreamStyle& style,
               const LightMeter* before);

    /// For the frame path, once any other band has been submitted, and before asking whether it was overwritten.
    void noteEarlyBand(const FrameBand& band) noexcept;
    /// For the frame path, once a frame's last band has been submitted. Nothing where the light is not known.
    std::optional<Light> measure(const Reconstructor& reconstructor, const FrameBand& band) noexcept;
    /// For the frame path, also while no frame comes: the loop ahead publishes no result of some dark frames.
    std::optional<Light> pollUpstream() noexcept;

    /// For the frame path: the frame last measured gave no result, as when its spots are all under the threshold.
    void reportUnusable() noexcept;

    /// Whether one of its streams has come, gone or been made anew.
    bool outdated() const;

private:
    std::optional<Light> passOn(std::optional<Light> light) noexcept;

    std::optional<Light> measurePixels(const Reconstructor& reconstructor, const FrameBand& band) noexcept;

    const SensorInput* m_input = nullptr;
    std::string m_output;
    std::shared_ptr<const PixelTerms> m_terms;
    /// At most one of these is set.
    std::unique_ptr<Photometer> m_photometer;
    std::unique_ptr<SpotPhotometer> m_spotPhotometer;

    /// Whether the pixels' sum is known to be light. One that agrees with a flux from a stream is.
    bool m_sumIsLight = false;
    std::optional<Light> m_measured;
    /// For when the devices read the stream themselves.
    AlignedVector<float> m_pixels;
    std::shared_ptr<LightReader> m_upstream;
    std::shared_ptr<LightWriter> m_downstream;
};

} // namespace kiloloop
