#include "sensor/centroids/centroider.h"

#include "math/centroid.h"

#include "parallel/mat_vec.h"

namespace kiloloop {
namespace {

using parallel::Index;

struct LineOfWindow {
    const float* light;
    const Subaperture* subapertures;
    Index frameWidth;
    int window;
    float threshold;

    KILOLOOP_ANYWHERE Moments operator()(Index lenslet, Index line) const {
        const Subaperture& where = subapertures[lenslet];
        const float* pixels = light + (where.y + line) * frameWidth + where.x;
        Moments sum;
        for (int x = 0; x < window; ++x)
            sum = sum + Moments::ofPixel(pixels[x], threshold, static_cast<float>(x) - where.centreX,
                                         static_cast<float>(line) - where.centreY);
        return sum;
    }
};

struct StoreCentroid {
    /// Every light, then every x, then every y.
    float* results;
    Index count;

    KILOLOOP_ANYWHERE void operator()(Index lenslet, Moments sum) const {
        results[lenslet] = sum.light;
        results[count + lenslet] = sum.x / sum.light;
        results[2 * count + lenslet] = sum.y / sum.light;
    }
};

class GpuCentroider final : public Centroider {
public:
    GpuCentroider(const SensorCalibration& calibration, const FrameSource& source,
                  std::shared_ptr<parallel::Executor> executor, const std::atomic<bool>& abandoned)
        : Centroider(calibration, source), m_executor(std::move(executor)), m_abandoned(abandoned),
          m_count(spots().subapertures.size()), m_light(m_executor->allocateShared<float>(pixelCount())),
          m_lightThere(m_executor->allocate<float>(pixelCount())),
          m_subapertures(m_executor->uploaded<Subaperture>(spots().subapertures)),
          m_results(m_executor->allocateShared<float>(3 * m_count)) {}

    void submit(const FrameBand& band) noexcept override {
        const Instant begun = Clock::now();
        calibrate(band, pixelsOf(band), m_light.get() + pixelsOf(band).begin);
        m_lastBand = band.index + 1 == sensor().bands;
        m_calibrateTime = Clock::now() - begun;
    }

    bool complete() noexcept override {
        if (!m_lastBand) return true;
        const Instant begun = Clock::now();
        try {
            m_executor->copy(m_lightThere.get(), m_light.get(), pixelCount());
            const Lenslets& lenslets = spots().lenslets;
            const LineOfWindow line{m_lightThere.get(), m_subapertures.get(), static_cast<Index>(sensor().shape[0]),
                                    lenslets.window(), static_cast<float>(lenslets.threshold)};
            parallel::matVec<Moments>(*m_executor, parallel::upTo(m_count), {0, line.window}, line, parallel::Sum{},
                                      StoreCentroid{m_results.get(), static_cast<Index>(m_count)});
            m_fault = m_executor->gpu()->spinUntilIdle(m_executor->queue(), &m_abandoned);
        } catch (const Error&) {
            m_fault = "it refused a kernel";
        }
        storeSlopes(m_results.get(), m_results.get() + m_count, m_results.get() + 2 * m_count);
        m_times.multiply = Clock::now() - begun;
        return m_fault == nullptr;
    }

    Duration calibrateTime() const noexcept override { return m_calibrateTime; }
    std::span<const DeviceTimes> deviceTimes() noexcept override { return {&m_times, 1}; }
    const char* fault() const noexcept override { return m_fault; }

private:
    std::shared_ptr<parallel::Executor> m_executor;
    const std::atomic<bool>& m_abandoned;
    std::size_t m_count;

    std::shared_ptr<float> m_light;
    std::shared_ptr<float> m_lightThere;
    std::shared_ptr<Subaperture> m_subapertures;
    std::shared_ptr<float> m_results;
    bool m_lastBand = false;
    Duration m_calibrateTime{};
    DeviceTimes m_times;
    const char* m_fault = nullptr;
};

} // namespace

std::unique_ptr<Centroider> makeGpuCentroider(const SensorCalibration& sensor, const FrameSource& source,
                                              std::shared_ptr<parallel::Executor> executor,
                                              const std::atomic<bool>& abandoned) {
    return std::make_unique<GpuCentroider>(sensor, source, std::move(executor), abandoned);
}

} // namespace kiloloop
