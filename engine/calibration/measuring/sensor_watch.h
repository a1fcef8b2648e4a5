#pragma once

#include "mirror/interlocks/light_interlock.h"
#include "sensor/light_stream.h"
#include "sensor/photometer.h"
#include "sensor/sensor_calibration.h"

namespace kiloloop {

/// Ends a measurement whose light goes or whose camera freezes. It judges against the first frames that it is shown.
class SensorWatch {
public:
    /// It needs this many frames before the mirror is moved.
    static constexpr std::size_t kFirstFrames = 4;

    SensorWatch(const Stream& sensor, const SensorCalibration& calibration);

    bool seesLight() const { return m_photometer != nullptr; }

    /// Whether each of the first frames differed from the one before.
    bool noisy() const { return m_noisy; }

    /// For a frame with its dark and weights applied. False for one to leave out; throws if the measurement is spoilt.
    [[nodiscard]] bool accepts(std::span<const float> pixels);
    /// While no frame comes, the loop that makes them may know why.
    void noteSilence();

private:
    void requireUsableLight(std::span<const float> pixels) const;
    void learn(std::span<const float> pixels);
    [[nodiscard]] bool acceptsLight(const std::optional<Light>& light);

    std::string m_name;
    const SensorCalibration& m_calibration;
    bool m_normalised;
    bool m_integers;
    std::shared_ptr<LightReader> m_upstream;
    std::unique_ptr<Photometer> m_photometer;
    LightInterlock m_light;
    std::size_t m_frames = 0;
    std::vector<float> m_last;
    bool m_noisy = true;
    unsigned m_repeats = 0;
};

} // namespace kiloloop
