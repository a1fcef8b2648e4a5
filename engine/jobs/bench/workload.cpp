#include "jobs/bench/workload.h"

#include "core/random.h"
#include "core/text.h"
#include "mvm/cpu/row_kernels.h"
#include "parallel/mat_vec.h"

#include <algorithm>

namespace kiloloop {
namespace {

using parallel::Index;
using parallel::upTo;

/// Has pages of its own, as a stream does, so that a GPU can be given just these.
constexpr std::size_t kMinCamera = std::size_t{1} << 21;

void fillRandomly(parallel::Executor& cpu, std::span<float> values, std::uint64_t seed) {
    const std::uint64_t draws = randomSequence(seed);
    parallel::forEach(cpu, upTo(values.size()), [=](Index i) { values[i] = randomUniform(draws + i); });
}

/// Each spot is displaced at random, on a bias.
void drawSpots(std::span<float> pixels, std::size_t width, std::uint64_t seed) {
    constexpr std::size_t kPitch = PlainCentroids::kPitch;
    const std::uint64_t draws = randomSequence(seed);
    for (std::size_t i = 0; i < pixels.size(); ++i) {
        const std::size_t x = i % width;
        const std::size_t y = i / width;
        const auto fromSpot = [&](std::size_t place, std::size_t axis) {
            return static_cast<double>(place % kPitch) - (kPitch - 1) / 2.0 -
                   randomUniform(draws + 2 * (y / kPitch * width + x / kPitch) + axis);
        };
        pixels[i] =
            static_cast<float>(40 + 1000 * std::exp(-(std::pow(fromSpot(x, 0), 2) + std::pow(fromSpot(y, 1), 2)) / 2));
    }
}

std::vector<std::byte> drawFrame(parallel::Executor& cpu, const BenchShape& shape, std::uint64_t seed) {
    std::vector<float> pixels(shape.cameras * shape.frameShape().elements());
    fillRandomly(cpu, pixels, seed);
    if (shape.sensor == BenchSensor::ShackHartmann) drawSpots(pixels, shape.frameShape()[0], seed);
    if (shape.sensor == BenchSensor::Pyramid)
        std::ranges::transform(pixels, pixels.begin(), [](float draw) { return 1000 + 100 * draw; });
    std::vector<std::byte> frame(pixels.size() * sizeOf(shape.pixelType()));
    encodePixels<float>(pixels, shape.pixelType(), frame.data());
    return frame;
}

} // namespace

BenchWorkload::BenchWorkload(BenchShape shape) : m_shape(std::move(shape)) {
    const std::size_t rows = m_shape.rows;
    const std::size_t columns = m_shape.columns;
    requireHostMemory(10.0 * static_cast<double>(rows) * static_cast<double>(columns),
                      fmt::format("Shape {}", m_shape.name));
    parallel::Executor cpu{DeviceId{}};
    Image matrix{{columns, rows}};
    Image modes{{m_shape.actuators, rows}};
    fillRandomly(cpu, matrix.values, kFrames);
    fillRandomly(cpu, modes.values, kFrames + 1);
    for (std::size_t index = 0; index < kFrames; ++index) {
        m_frames[index] = drawFrame(cpu, m_shape, index);
        std::vector<double> frame(columns);
        makeVector<double>(m_frames[index].data(), frame);
        std::vector<double> product(rows);
        parallel::matVec<double>(
            cpu, upTo(rows), upTo(columns),
            [&](Index r, Index c) { return double{matrix.values[r * columns + c]} * frame[c]; }, parallel::Sum{},
            [&](Index r, double sum) { product[r] = (m_shape.controls() ? -kTerms.gain : 1) * sum; });
        m_answers[index] = product;
        m_answers[index].resize(outputs());
        parallel::matVec<double>(
            cpu, upTo(m_shape.actuators), upTo(rows),
            [&](Index a, Index mode) { return product[mode] * modes.values[mode * m_shape.actuators + a]; },
            parallel::Sum{}, [&](Index a, double sum) { m_answers[index][a] = sum; });
    }
    m_camera = std::make_shared<AlignedVector<std::byte>>(std::max(m_frames[0].size(), kMinCamera));
    m_matrix = std::make_shared<const Image>(std::move(matrix));
    if (m_shape.actuators != 0) m_modes = std::make_shared<const Image>(std::move(modes));
}

double BenchWorkload::error(std::size_t index, std::span<const float> output) const {
    const std::vector<double>& answer = m_answers[index % kFrames];
    const auto norm = [&](const auto& value) {
        return std::sqrt(parallel::foldInOrder<double>(
            upTo(answer.size()), [&](Index i) { return value(i) * value(i); }, parallel::Sum{}));
    };
    const double relative =
        norm([&](Index i) { return output[i] - answer[i]; }) / norm([&](Index i) { return answer[i]; });
    return std::isfinite(relative) ? relative : std::numeric_limits<float>::max();
}

PlainCentroids BenchWorkload::centroids() const {
    return {static_cast<int>(m_shape.lenslets().grid[0]), static_cast<int>(m_shape.cameras)};
}

template <typename Real>
void BenchWorkload::makeVector(const std::byte* frame, std::span<Real> vector) const {
    if (m_shape.sensor == BenchSensor::ShackHartmann) {
        const PlainCentroids plain = centroids();
        for (int i = 0; i < plain.count(); ++i)
            plain.find(i, reinterpret_cast<const std::uint16_t*>(frame), vector.data());
        return;
    }
    decodePixels(m_shape.pixelType(), frame, vector);
    if (m_shape.sensor != BenchSensor::Pyramid) return;
    double light = 0;
    for (Real& pixel : vector) light += pixel -= kPyramidDark;
    const auto scale = static_cast<Real>(1 / light);
    for (Real& pixel : vector) pixel *= scale;
}

template void BenchWorkload::makeVector(const std::byte*, std::span<float>) const;

FrameSource BenchWorkload::source(std::size_t camera) const {
    const std::size_t bytes = m_frames[0].size() / m_shape.cameras;
    return {m_shape.pixelType(), *m_camera, camera * bytes, bytes / m_shape.bands, m_camera};
}

SensorCalibration BenchWorkload::sensor() const {
    SensorCalibration sensor{.shape = m_shape.frameShape(), .bands = m_shape.bands};
    PixelTerms terms{sensor.shape.elements()};
    if (m_shape.sensor == BenchSensor::Pyramid) {
        std::ranges::fill(terms.dark, kPyramidDark);
        sensor.flux = Flux::Summed;
    }
    sensor.pixels = std::make_shared<const PixelTerms>(std::move(terms));
    if (m_shape.sensor != BenchSensor::ShackHartmann) return sensor;
    SpotCalibration spots{m_shape.lenslets()};
    const std::size_t across = spots.lenslets.grid[0];
    for (std::size_t i = 0; i < across * across; ++i)
        spots.subapertures.push_back(spots.lenslets.at(i % across, i / across));
    spots.used.assign(2 * across * across, 1);
    spots.reference.resize(spots.used.size());
    sensor.spots = std::make_shared<const SpotCalibration>(std::move(spots));
    return sensor;
}

MvmSpec BenchWorkload::spec(Precision precision, std::size_t camera) const {
    const SensorCalibration calibration = sensor();
    const std::size_t width = m_shape.columns / m_shape.cameras;
    std::vector<float> part;
    for (std::size_t row = 0; row < m_shape.rows && m_shape.cameras > 1; ++row)
        std::copy_n(&m_matrix->values[row * m_shape.columns + camera * width], width, std::back_inserter(part));
    MvmSpec spec{.matrix = std::make_shared<const Matrix>(
                     Matrix::Source{.name = m_shape.name,
                                    .values = part.empty() ? std::span<const float>{m_matrix->values} : part,
                                    .rows = m_shape.rows,
                                    .columns = width,
                                    .precision = precision}),
                 .pixels = calibration.pixels,
                 .flux = calibration.flux,
                 .control = m_shape.controls() && m_shape.cameras == 1,
                 .bands = m_shape.bands,
                 .source = source(camera)};
    if (m_modes)
        spec.modes = std::make_shared<const Matrix>(
            Matrix::Source{m_shape.name, m_modes->values, m_shape.actuators, m_shape.rows, true, {}, false, precision});
    return spec;
}

} // namespace kiloloop
