#pragma once

#include "sensor/light_meter.h"

namespace kiloloop {

/// A pipeline's first stage. Its arithmetic runs inside the reconstructor; here is what it does besides with each
/// frame.
class Sensor {
public:
    /// `lightOutput` is the stream beside which the light is passed on, or empty for none. What is still right in
    /// `before`, which may be null, is shared with it.
    Sensor(std::shared_ptr<const SensorCalibration> calibration, const SensorInput& input,
           const std::string& lightOutput, const StreamStyle& style, const Sensor* before);

    /// One that another rank reads. Only its calibration is here.
    explicit Sensor(std::shared_ptr<const SensorCalibration> calibration) : m_calibration(std::move(calibration)) {}

    const SensorCalibration& calibration() const noexcept { return *m_calibration; }
    /// For the frame path. NaN where it cannot be read; 1 where the loop takes none from a stream.
    double givenFlux() const noexcept;
    LightMeter& light() noexcept { return m_light; }
    const LightMeter& light() const noexcept { return m_light; }
    /// Whether its stream of fluxes has been removed or made anew.
    bool fluxStreamStale() const { return m_fluxStream && m_fluxStream->stale(); }

private:
    std::shared_ptr<const SensorCalibration> m_calibration;
    std::shared_ptr<const Stream> m_fluxStream;
    LightMeter m_light;
};

} // namespace kiloloop
