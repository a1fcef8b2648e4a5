#pragma once

#include "image/image.h"
#include "jobs/bench/bench.h"
#include "jobs/bench/plain_centroids.h"
#include "math/controller.h"
#include "sensor/sensor_calibration.h"

namespace kiloloop {

/// Random matrices and frames of one shape, and the right answers in float64.
class BenchWorkload {
public:
    static constexpr std::size_t kFrames = 4;
    /// With no memory, every frame's answer stands alone; the work is the same.
    static constexpr ModeTerms kTerms{.held = 0, .gain = 0.5F};

    static constexpr float kPyramidDark = 100;

    explicit BenchWorkload(BenchShape shape);

    const BenchShape& shape() const { return m_shape; }
    std::size_t outputs() const { return m_shape.actuators != 0 ? m_shape.actuators : m_shape.rows; }
    /// As FITS files would hold them: row after row, and mode after mode.
    const std::shared_ptr<const Image>& matrix() const { return m_matrix; }
    const std::shared_ptr<const Image>& modes() const { return m_modes; }
    /// The pixels of one camera after another.
    std::span<const std::byte> frame(std::size_t index) const { return m_frames[index % kFrames]; }
    double error(std::size_t index, std::span<const float> output) const;

    /// Writes a frame where every contender reads it, as a camera would.
    void present(std::size_t index) const { std::ranges::copy(frame(index), m_camera->begin()); }
    FrameSource source(std::size_t camera = 0) const;
    /// What the matrix multiplies, made from a frame by plain loops. `Real` is float or double.
    template <typename Real>
    void makeVector(const std::byte* frame, std::span<Real> vector) const;
    PlainCentroids centroids() const;

    /// The same for every camera.
    SensorCalibration sensor() const;
    /// For one camera's columns. With several cameras, it has no controller and no modes.
    MvmSpec spec(Precision precision, std::size_t camera) const;

private:
    BenchShape m_shape;
    std::shared_ptr<const Image> m_matrix;
    std::shared_ptr<const Image> m_modes;
    std::array<std::vector<std::byte>, kFrames> m_frames;
    std::array<std::vector<double>, kFrames> m_answers;
    std::shared_ptr<AlignedVector<std::byte>> m_camera;
};

} // namespace kiloloop
