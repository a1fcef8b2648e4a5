#pragma once

#include "calibration/measuring/camera_spec.h"
#include "calibration/measuring/saturation.h"
#include "calibration/measuring/sensor_watch.h"
#include "core/progress.h"
#include "sensor/frame_feed.h"
#include "sensor/sensor.h"

namespace kiloloop {

/// Reads one sensor's frames, and makes of them the values that a loop's matrix would multiply. A reference is left in
/// or not, as is convenient, since it cancels between a push and a pull.
class CameraReader {
public:
    CameraReader(const StreamFolder& folder, const CameraSpec& spec, const Progress& progress);

    const Stream& stream() const { return m_input.stream(); }
    const SensorCalibration& calibration() const { return m_sensor.calibration(); }
    /// With the mean flux of the frames that have been read.
    SensorProvenance provenance() const;
    /// Once it is watched: whether its values are light, as opposed to slopes or coefficients.
    bool seesLight() const { return m_watch && m_watch->seesLight(); }

    /// From now on, `read` throws if the light goes, or the camera saturates or freezes. It reads a few frames to judge
    /// by.
    void watch();

    /// Each frame's age is counted from the moment of this call.
    void mark() { m_marked = stream().count(); }
    /// The first whole, finite frame that is later than the last one read, and at least that many after the mark.
    std::span<const float> read(unsigned age);
    /// That of the last frame read.
    unsigned age() const { return static_cast<unsigned>(ageOf(m_lastRead)); }
    /// Returns as soon as a frame has ended that was not there at `count`, and gives how long ago that was written.
    Duration awaitFrameAfter(std::uint64_t count);

private:
    /// For the count of a frame's last band.
    std::int64_t ageOf(std::uint64_t count) const;
    bool checksSaturation() const;
    [[nodiscard]] bool readBand(const FrameBand& band);
    [[nodiscard]] bool finishFrame();
    [[noreturn]] void giveUp() const;

    const Progress& m_progress;
    SensorProvenance m_provenance;
    SensorInput m_input;
    Sensor m_sensor;
    Counter m_missed;
    FrameFeed m_feed;
    /// Null where the pixels are the values.
    std::unique_ptr<Reconstructor> m_centroider;
    std::optional<SensorWatch> m_watch;
    SaturationCheck m_saturation;
    /// As the camera gave them, now and then; and with the dark and the weights applied.
    std::vector<float> m_raw;
    std::vector<float> m_pixels;
    std::vector<float> m_values;
    std::uint64_t m_marked = 0;
    std::uint64_t m_lastRead = 0;
    double m_fluxSum = 0;
    std::size_t m_frames = 0;
};

} // namespace kiloloop
