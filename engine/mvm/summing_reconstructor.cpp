#include "mvm/summing_reconstructor.h"
#include "mvm/cpu/frame_kernels.h"

#include <algorithm>

namespace kiloloop {
namespace {

class SummingReconstructor final : public Reconstructor {
public:
    SummingReconstructor(std::vector<std::shared_ptr<Reconstructor>> parts, bool control,
                         const std::shared_ptr<const Matrix>& modes, const ReconstructorFactory& make)
        : m_parts(std::move(parts)),
          m_expansion(modes ? std::make_unique<HostProduct>(MvmSpec{.matrix = modes}, make) : nullptr),
          m_sum(m_parts.front()->result().values.size()), m_terms(control ? m_sum.size() : 0),
          m_applied(m_terms.size()) {
        m_result = control
                       ? FrameResult{m_expansion ? m_expansion->devices().result().values : m_applied, m_sum, m_applied}
                       : FrameResult{m_sum};
        for (const auto& part : m_parts) {
            m_all.push_back(part.get());
            m_slopes.resize(m_slopes.size() + part->slopes().size());
        }
        if (m_expansion) m_all.push_back(&m_expansion->devices());
    }

    void enter() noexcept override { std::ranges::for_each(m_all, &Reconstructor::enter); }
    void leave() noexcept override { std::ranges::for_each(m_all, &Reconstructor::leave); }
    void maintain() noexcept override { std::ranges::for_each(m_all, &Reconstructor::maintain); }
    void setTerms(std::span<const ModeTerms> terms) noexcept override { std::ranges::copy(terms, m_terms.begin()); }

    void submit(const FrameBand& band) noexcept override {
        m_last = band.index;
        std::ranges::fill(m_sum, 0);
        for (const auto& part : m_parts) addTo(m_sum, part->result().values.data());
        for (std::size_t mode = 0; mode < m_terms.size(); ++mode)
            m_applied[mode] = nextCoefficient(m_terms[mode], m_sum[mode]);
        if (m_expansion) m_expansion->submit(m_applied);
    }
    bool complete() noexcept override { return !m_expansion || m_expansion->devices().complete(); }

    std::span<const float> slopes() const noexcept override {
        auto next = m_slopes.begin();
        for (const auto& part : m_parts) next = std::ranges::copy(part->slopes(), next).out;
        return m_slopes;
    }
    const FrameResult& result() const noexcept override { return m_result; }
    Duration calibrateTime() const noexcept override { return m_parts[m_last]->calibrateTime(); }
    std::span<const DeviceTimes> deviceTimes() noexcept override {
        const std::span<const DeviceTimes> ofPart = m_parts[m_last]->deviceTimes();
        if (!m_expansion) return ofPart;
        std::ranges::transform(ofPart, m_expansion->devices().deviceTimes(), m_times.begin(),
                               [](const DeviceTimes& a, const DeviceTimes& b) {
                                   return DeviceTimes{a.toDevice + b.toDevice, a.multiply + b.multiply,
                                                      a.fromDevice + b.fromDevice};
                               });
        return std::span{m_times}.first(ofPart.size());
    }
    const char* fault() const noexcept override { return m_expansion ? m_expansion->devices().fault() : nullptr; }

private:
    std::vector<std::shared_ptr<Reconstructor>> m_parts;
    std::unique_ptr<HostProduct> m_expansion;
    std::vector<Reconstructor*> m_all;
    AlignedVector<float> m_sum;
    std::vector<ModeTerms> m_terms;
    AlignedVector<float> m_applied;
    /// Joined only when they are asked for, which is after publishing.
    mutable std::vector<float> m_slopes;
    std::array<DeviceTimes, kMaxDevices> m_times;
    FrameResult m_result;
    std::size_t m_last = 0;
};

} // namespace

std::unique_ptr<Reconstructor> makeSummingReconstructor(std::vector<std::shared_ptr<Reconstructor>> parts, bool control,
                                                        const std::shared_ptr<const Matrix>& modes,
                                                        const ReconstructorFactory& make) {
    return std::make_unique<SummingReconstructor>(std::move(parts), control, modes, make);
}

} // namespace kiloloop
