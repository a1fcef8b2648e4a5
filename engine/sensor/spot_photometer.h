#pragma once

#include "sensor/centroids/window_sample.h"
#include "sensor/photometer.h"

namespace kiloloop {

/// Looks for spots, which neither bias, sky nor the threshold can imitate, in a sample of the subapertures.
class SpotPhotometer final : public Photometer {
public:
    explicit SpotPhotometer(const SensorCalibration& sensor);

    std::optional<Light> measure(std::span<const float> pixels) noexcept override;
    /// Each band is read as it comes, since the next frame may soon overwrite it.
    void readEarlyBand(const FrameSource& source, const FrameBand& band) noexcept;
    /// From the camera's own pixels, of which it reads only its sample. `centroids` has been given the frame, and is
    /// asked for the totals last, since a device may still be working on them.
    std::optional<Light> measure(const FrameSource& source, const FrameBand& last,
                                 const Reconstructor& centroids) noexcept;

private:
    /// `windowsOf` gives a group of the sample.
    template <typename Windows>
    Light findSpots(const Windows& windowsOf) noexcept;

    const SpotStatistics::Totals& totals() const noexcept { return m_statistics.totals; }
    double degreesOfFreedom() const noexcept;
    double snrOfSpots() const noexcept;
    bool isPlateau() const noexcept;
    double snrOfSmoothness() const noexcept;
    double snrOfStack() const noexcept;

    std::shared_ptr<const SpotCalibration> m_spots;
    std::size_t m_pitch;
    std::size_t m_area;
    WindowSample m_sample;
    /// For the frame in hand: the light in each sampled subaperture.
    std::vector<float> m_levels;
    SpotStatistics m_statistics;
};

} // namespace kiloloop
