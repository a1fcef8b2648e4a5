#pragma once

#include "mvm/reconstructor.h"
#include "sensor/centroids/spot_statistics.h"
#include "sensor/sensor_calibration.h"

namespace kiloloop {

/// Some of a Shack-Hartmann's windows, in groups of which each is spread over the whole pupil. All but the constructor
/// is for the frame path.
class WindowSample {
public:
    WindowSample(const SensorCalibration& sensor, std::size_t maxWindows);

    std::size_t size() const noexcept { return m_corners.size(); }
    std::size_t groups() const noexcept { return divideUp(size(), WindowGroup::kSize); }

    /// Keeps what a band of the camera's pixels has of that group.
    void read(const FrameSource& source, const FrameBand& band, std::size_t group) noexcept;
    /// Both are valid until the next call: a group as it has been read, and one from a whole calibrated frame.
    WindowGroup calibrate(PixelType type, std::size_t group) noexcept;
    WindowGroup take(std::span<const float> frame, std::size_t group) noexcept;

private:
    std::span<const std::size_t> cornersOf(std::size_t group) const noexcept;
    /// Calls `visit` with the first pixel of each line of the group's windows, and its place in the group.
    template <typename Visitor>
    void forEachLine(std::size_t group, const Visitor& visit) const noexcept;

    std::size_t m_frameWidth;
    std::size_t m_pitch;
    std::vector<std::size_t> m_corners;
    AlignedVector<float> m_values;
    /// Group after group, each in the order of `m_values`. A masked pixel has a weight of NaN.
    PixelTerms m_terms;
    AlignedVector<std::byte> m_raw;
};

} // namespace kiloloop
