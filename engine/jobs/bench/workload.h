#pragma once

#include "image/image.h"
#include "jobs/bench/bench.h"
#include "math/controller.h"
#include "mvm/mvm_spec.h"

namespace kiloloop {

/// Random matrices and frames of one shape, and the right answers in float64.
class BenchWorkload {
public:
    static constexpr std::size_t kFrames = 4;
    /// With no memory, every frame's answer stands alone; the work is the same.
    static constexpr ModeTerms kTerms{.held = 0, .gain = 0.5F};

    explicit BenchWorkload(BenchShape shape, std::uint64_t seed = 0);

    const BenchShape& shape() const { return m_shape; }
    std::size_t outputs() const { return m_shape.actuators != 0 ? m_shape.actuators : m_shape.rows; }
    /// As FITS files would hold them: row after row, and mode after mode.
    const std::shared_ptr<const Image>& matrix() const { return m_matrix; }
    const std::shared_ptr<const Image>& modes() const { return m_modes; }
    std::span<const float> frame(std::size_t index) const { return m_frames[index % kFrames]; }
    double error(std::size_t index, std::span<const float> output) const;

    /// Writes a frame where every contender reads it, as a camera would.
    void present(std::size_t index) const { std::ranges::copy(frame(index), m_camera->begin()); }
    const float* camera() const { return m_camera->data(); }
    MvmSpec spec(Precision precision) const;

private:
    BenchShape m_shape;
    std::shared_ptr<const Image> m_matrix;
    std::shared_ptr<const Image> m_modes;
    std::array<std::vector<float>, kFrames> m_frames;
    std::array<std::vector<double>, kFrames> m_answers;
    std::shared_ptr<AlignedVector<float>> m_camera;
};

/// Exact, where a Histogram would round.
Percentiles percentilesOf(std::vector<double> microseconds);

/// The devices that a request means: the CPU, a GPU, or both.
std::vector<DeviceId> benchDevices(const BenchRequest& request);
std::string describeHardware(std::span<const DeviceId> devices, unsigned threads);

} // namespace kiloloop
