#pragma once

#include "mvm/reconstructor.h"
#include "sensor/centroids/spot_statistics.h"
#include "sensor/photometer.h"
#include "sensor/sensor_calibration.h"

namespace kiloloop {

/// Looks for spots, which neither bias, sky nor the threshold can imitate, in a sample of the subapertures.
class SpotPhotometer final : public Photometer {
public:
    explicit SpotPhotometer(const SensorCalibration& sensor);

    std::optional<Light> measure(std::span<const float> pixels) noexcept override;
    /// The same from the camera's own pixels, of which it reads only its sample. Each band is read as it comes, since
    /// the next frame may soon overwrite it. `centroids` has been given the frame, and is asked for the totals last,
    /// since a device may still be working on them.
    void readEarlyBand(const FrameSource& source, const FrameBand& band) noexcept { read(source, band, m_sample); }
    std::optional<Light> measure(const FrameSource& source, const FrameBand& last,
                                 const Reconstructor& centroids) noexcept;

private:
    using Corners = std::span<const std::size_t>;

    /// `calibrated` gives a frame in which the subapertures at those corners are ready.
    template <typename Calibrated>
    Light findSpots(const Calibrated& calibrated) noexcept;
    /// Calibrates what that band has of those windows.
    void read(const FrameSource& source, const FrameBand& band, Corners corners) noexcept;

    const SpotStatistics::Totals& totals() const noexcept { return m_statistics.totals; }
    double degreesOfFreedom() const noexcept;
    double snrOfSpots() const noexcept;
    bool isPlateau() const noexcept;
    double snrOfSmoothness() const noexcept;
    double snrOfStack() const noexcept;

    SpotOptics m_optics;
    std::size_t m_area;
    std::vector<std::size_t> m_sample;
    /// For the frame in hand: its sampled windows, each in its place, and the light in each.
    AlignedVector<float> m_frame;
    std::vector<float> m_levels;
    SpotStatistics m_statistics;
};

} // namespace kiloloop
