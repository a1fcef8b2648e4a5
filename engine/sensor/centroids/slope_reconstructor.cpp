#include "sensor/centroids/slope_reconstructor.h"

namespace kiloloop {
namespace {

class SlopeReconstructor final : public Reconstructor {
public:
    SlopeReconstructor(std::unique_ptr<Reconstructor> centroider, const MvmSpec& spec, const ReconstructorFactory& make)
        : m_centroider(std::move(centroider)), m_product(spec, make), m_bands(spec.bands) {}

    void enter() noexcept override { m_product.devices().enter(); }
    void leave() noexcept override { m_product.devices().leave(); }
    void maintain() noexcept override { m_product.devices().maintain(); }
    void setTerms(std::span<const ModeTerms> terms) noexcept override { m_product.devices().setTerms(terms); }

    void submit(const FrameBand& band) noexcept override {
        const Instant begun = Clock::now();
        m_centroider->submit(band);
        m_lastBand = band.index + 1 == m_bands;
        if (!m_lastBand) return;

        m_centroidTime = Clock::now() - begun;
        m_product.submit(slopes());
    }
    bool complete() noexcept override { return !m_lastBand || m_product.devices().complete(); }

    SpotTotals spotTotals() const noexcept override { return m_centroider->spotTotals(); }
    std::span<const float> slopes() const noexcept override { return m_centroider->result().values; }
    const FrameResult& result() const noexcept override { return m_product.devices().result(); }
    Duration calibrateTime() const noexcept override { return m_centroidTime + m_product.devices().calibrateTime(); }
    std::span<const DeviceTimes> deviceTimes() noexcept override { return m_product.devices().deviceTimes(); }
    const char* fault() const noexcept override { return m_product.devices().fault(); }

private:
    std::unique_ptr<Reconstructor> m_centroider;
    HostProduct m_product;
    unsigned m_bands;
    bool m_lastBand = false;
    Duration m_centroidTime{};
};

} // namespace

std::unique_ptr<Reconstructor> makeSlopeReconstructor(std::unique_ptr<Reconstructor> centroider, const MvmSpec& spec,
                                                      const ReconstructorFactory& make) {
    return std::make_unique<SlopeReconstructor>(std::move(centroider), spec, make);
}

} // namespace kiloloop
