#pragma once

#include "mvm/backend.h"

namespace kiloloop {

/// Drives a spec's partitions: calibrates on the host unless every device reads the source itself, and joins
/// results.
class MatrixReconstructor final : public Reconstructor {
public:
    struct Member {
        /// Null leaves its coefficients undone, for timing the others.
        std::shared_ptr<Backend> backend;
        /// In proportion to which the coefficients are shared out.
        double speed = 1;
    };

    MatrixReconstructor(MvmSpec spec, std::span<const Member> members);

    void enter() noexcept override;
    void leave() noexcept override;
    void maintain() noexcept override;
    void setTerms(std::span<const ModeTerms> terms) noexcept override;
    void submit(const FrameBand& band) noexcept override;
    void awaitInput() noexcept override;
    bool complete() noexcept override;

    std::span<const float> hostPixels() const noexcept override {
        return m_devicesRead ? std::span<const float>{} : m_light;
    }
    SpotTotals spotTotals() const noexcept override { return m_parts.front().partition->spotTotals(); }
    std::span<const float> slopes() const noexcept override { return m_parts.front().partition->slopes(); }
    const FrameResult& result() const noexcept override { return m_result; }
    Duration calibrateTime() const noexcept override { return m_calibrateTime; }
    std::span<const DeviceTimes> deviceTimes() noexcept override;
    const char* fault() const noexcept override { return m_fault; }

private:
    struct Part {
        std::shared_ptr<Backend> backend;
        std::unique_ptr<Partition> partition;
        std::size_t member = 0;
        Range coefficients;
        FrameResult result;
    };

    FrameBand calibrate(const FrameBand& band) noexcept;
    void scaleBand(unsigned index, double flux) noexcept;
    void noteFlux(double flux) noexcept;
    void start(const FrameBand& band) noexcept;

    MvmSpec m_spec;
    AlignedVector<float> m_light;
    AlignedVector<float> m_calibrated;
    AlignedVector<float> m_values;
    /// With modes, the term of the command from each device after the first, in turn.
    AlignedVector<float> m_term;
    AlignedVector<float> m_residual;
    AlignedVector<float> m_applied;
    std::vector<Part> m_parts;
    std::vector<DeviceTimes> m_times;
    FrameResult m_result;
    bool m_devicesRead = true;
    /// The band that the devices are reading from the source.
    FrameBand m_band;
    bool m_lastBand = false;
    double m_lightSoFar = 0;
    double m_guessedFlux;
    Duration m_calibrateTime{};
    const char* m_fault = nullptr;
};

/// Puts some work on the members that it is given.
using MemberFactory = std::function<std::unique_ptr<Reconstructor>(std::span<const MatrixReconstructor::Member>)>;

} // namespace kiloloop
