#pragma once

#include "mvm/reconstructor.h"
#include "sensor/sensor_calibration.h"

namespace kiloloop {

/// Finds centroids, in pixels from each subaperture's centre. One that is unused or dark gives 0, and a frame in which
/// most are dark is spoilt.
class Centroider : public Reconstructor {
public:
    SpotTotals spotTotals() const noexcept override { return m_totals; }
    const FrameResult& result() const noexcept override { return m_result; }

protected:
    Centroider(SensorCalibration sensor, FrameSource source);

    const SensorCalibration& sensor() const noexcept { return m_sensor; }
    const SpotCalibration& spots() const noexcept { return *m_sensor.spots; }
    std::size_t pixelCount() const noexcept { return m_sensor.pixels->dark.size(); }
    Range pixelsOf(const FrameBand& band) const noexcept;
    /// Applies the dark and the weights to some of a band's pixels, and puts the first of them at `to`.
    /// Each pixel of a frame must go through it once, in order.
    void calibrate(const FrameBand& band, Range pixels, float* to) noexcept;
    /// Asks for some of the camera's pixels, as far as they lie in that band.
    void prefetchPixels(const FrameBand& band, Range pixels) const noexcept;
    /// Makes the result from each subaperture's light and centroid.
    void storeSlopes(const float* light, const float* x, const float* y) noexcept;

private:
    /// What becomes of one centroid.
    struct Slope {
        SlopeTerms terms;
        std::uint32_t place;
    };

    SensorCalibration m_sensor;
    FrameSource m_source;
    bool m_weighted;
    /// For each subaperture, x and y.
    std::vector<std::array<Slope, 2>> m_places;
    AlignedVector<float> m_slopes;
    FrameResult m_result;
    SpotTotals m_totals;
};

/// It does its work in `submit`, each row of lenslets as soon as its pixels have come.
std::unique_ptr<Centroider> makeCpuCentroider(const SensorCalibration& sensor, const FrameSource& source);

/// `abandoned` ends a wait for a stalled GPU.
std::unique_ptr<Centroider> makeGpuCentroider(const SensorCalibration& sensor, const FrameSource& source,
                                              std::shared_ptr<parallel::Executor> executor,
                                              const std::atomic<bool>& abandoned);

} // namespace kiloloop
