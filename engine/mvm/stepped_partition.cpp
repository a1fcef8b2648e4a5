#include "mvm/stepped_partition.h"

#include "math/pixel.h"
#include "mvm/cpu/frame_kernels.h"

#include <algorithm>
#include <utility>

namespace kiloloop {
namespace {

class SteppedPartition final : public Partition {
public:
    SteppedPartition(const PartitionSpec& partitionSpec, const GemvFactory& makeGemv)
        : m_spec(partitionSpec.spec), m_block(Block::ofMatrix(m_spec, partitionSpec.coefficients)),
          m_ofReference(partitionSpec.ofReference.begin(), partitionSpec.ofReference.end()), m_terms(m_block.height()),
          m_sums(m_block.height()), m_applied(m_block.height() + kVectorOverread),
          m_product(makeGemv(m_block, m_spec.bands)) {
        if (m_spec.modes) m_expansion = makeGemv(Block::ofModes(m_spec, partitionSpec.coefficients), 1);
    }

    void setTerms(std::span<const ModeTerms> terms) noexcept override { std::ranges::copy(terms, m_terms.begin()); }

    void submit(const FrameBand& band) noexcept override {
        m_band = band;
        m_started = true;
        m_product->start(band.calibrated, band.index);
    }

    bool complete(FrameResult& result) noexcept override {
        if (!std::exchange(m_started, false)) return m_fault == nullptr;
        m_times = {};
        std::span<const float> sums = finish(*m_product);
        if (sums.empty()) return false;
        if (m_spec.bands > 1) {
            if (m_band.index == 0) std::ranges::fill(m_sums, 0);
            addTo(m_sums, sums.data());
            if (m_band.index + 1 < m_spec.bands) return true;
            sums = m_sums;
        }
        const std::span<float> product = m_spec.control ? result.residual : result.values;
        multiplyEach(sums.data(), m_block.rowScales().data(), product);
        for (std::size_t row = 0; m_band.fluxExcess != 0 && row < product.size(); ++row) {
            product[row] = withTrueFlux(product[row], m_band.fluxExcess, m_ofReference[row]);
        }
        return !m_spec.control || control(result);
    }

    DeviceTimes times() noexcept override { return m_times; }
    const char* fault() const noexcept override { return m_fault; }

private:
    std::span<const float> finish(Gemv& product) noexcept {
        const std::span<const float> sums = product.finish(m_times);
        if (sums.empty()) m_fault = product.fault();
        return sums;
    }

    bool control(FrameResult& result) noexcept {
        for (std::size_t mode = 0; mode < m_terms.size(); ++mode) {
            result.applied[mode] = m_applied[mode] = nextCoefficient(m_terms[mode], result.residual[mode]);
        }
        if (!m_expansion) return true;
        m_expansion->start(m_applied.data(), 0);
        const std::span<const float> sums = finish(*m_expansion);
        if (!sums.empty()) multiplyEach(sums.data(), m_spec.modes->rowScales().data(), result.values);
        return !sums.empty();
    }

    MvmSpec m_spec;
    Block m_block;
    std::vector<float> m_ofReference;
    std::vector<ModeTerms> m_terms;
    AlignedVector<float> m_sums;
    AlignedVector<float> m_applied;
    std::unique_ptr<Gemv> m_product;
    std::unique_ptr<Gemv> m_expansion;
    FrameBand m_band;
    bool m_started = false;
    DeviceTimes m_times;
    const char* m_fault = nullptr;
};

} // namespace

std::unique_ptr<Partition> makeSteppedPartition(const PartitionSpec& partitionSpec, const GemvFactory& makeGemv) {
    return std::make_unique<SteppedPartition>(partitionSpec, makeGemv);
}

} // namespace kiloloop
