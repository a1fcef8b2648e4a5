#include "jobs/bench/workload.h"

#include "core/random.h"
#include "core/text.h"
#include "mvm/cpu/row_kernels.h"
#include "parallel/mat_vec.h"

#include <cblas.h>

#include <algorithm>

namespace kiloloop {
namespace {

using parallel::Index;
using parallel::upTo;

/// Has pages of its own, as a stream does, so that a GPU can be given just these.
constexpr std::size_t kMinCamera = std::size_t{1} << 19;

void fillRandomly(parallel::Executor& cpu, std::span<float> values, std::uint64_t seed) {
    const std::uint64_t draws = randomSequence(seed);
    parallel::forEach(cpu, upTo(values.size()), [=](Index i) { values[i] = randomUniform(draws + i); });
}

} // namespace

BenchWorkload::BenchWorkload(BenchShape shape, std::uint64_t seed)
    : m_shape(std::move(shape)),
      m_camera(std::make_shared<AlignedVector<float>>(std::max(m_shape.columns, kMinCamera))) {
    const std::size_t rows = m_shape.rows;
    const std::size_t columns = m_shape.columns;
    requireHostMemory(10.0 * static_cast<double>(rows) * static_cast<double>(columns),
                      fmt::format("Shape {}", m_shape.name));
    parallel::Executor cpu{DeviceId{}};
    Image matrix{{columns, rows}};
    Image modes{{m_shape.actuators, rows}};
    fillRandomly(cpu, matrix.values, 100 * seed + kFrames);
    fillRandomly(cpu, modes.values, 100 * seed + kFrames + 1);
    for (std::size_t index = 0; index < kFrames; ++index) {
        std::vector<float>& frame = m_frames[index];
        frame.resize(columns);
        fillRandomly(cpu, frame, index);
        std::vector<double> product(rows);
        parallel::matVec<double>(
            cpu, upTo(rows), upTo(columns),
            [&](Index r, Index c) { return double{matrix.values[r * columns + c]} * frame[c]; }, parallel::Sum{},
            [&](Index r, double sum) { product[r] = sum; });
        m_answers[index] = product;
        m_answers[index].resize(outputs());
        parallel::matVec<double>(
            cpu, upTo(m_shape.actuators), upTo(rows),
            [&](Index a, Index mode) {
                return -kTerms.gain * product[mode] * modes.values[mode * m_shape.actuators + a];
            },
            parallel::Sum{}, [&](Index a, double sum) { m_answers[index][a] = sum; });
    }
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

MvmSpec BenchWorkload::spec(Precision precision) const {
    MvmSpec spec{.pixels = std::make_shared<const PixelTerms>(m_shape.columns),
                 .control = m_modes != nullptr,
                 .bands = m_shape.bands};
    Matrix::Source source{.name = m_shape.name,
                          .values = m_matrix->values,
                          .rows = m_shape.rows,
                          .columns = m_shape.columns,
                          .precision = precision};
    spec.matrix = std::make_shared<const Matrix>(source);
    if (m_modes) {
        source = {m_shape.name, m_modes->values, m_shape.actuators, m_shape.rows, true, {}, false, precision};
        spec.modes = std::make_shared<const Matrix>(source);
    }
    spec.source = {.memory = std::as_writable_bytes(std::span{*m_camera}),
                   .sliceBytes = sizeof(float) * m_shape.columns / m_shape.bands,
                   .owner = m_camera};
    return spec;
}

Percentiles percentilesOf(std::vector<double> microseconds) {
    if (microseconds.empty()) return {};
    std::ranges::sort(microseconds);
    const auto at = [&](std::size_t perMille) { return microseconds[(microseconds.size() - 1) * perMille / 1000]; };
    return {at(500), at(990), at(999), at(1000)};
}

std::vector<DeviceId> benchDevices(const BenchRequest& request) {
    if (request.device) return devicesForJob({*request.device});
    const DeviceId first = devicesForJob({})[0];
    return first.gpu ? std::vector{first, DeviceId{}} : std::vector{first};
}

std::string describeHardware(std::span<const DeviceId> devices, unsigned threads) {
    std::vector<std::string> parts;
    for (const DeviceId& device : devices) {
        parts.push_back(device.gpu
                            ? fmt::format("{}: {}", device.name(), GpuContext::of(*device.gpu).info().name)
                            : fmt::format("cpu: {}, {} thread{}, {}, OpenBLAS kernel {}", cpuInfo().name, threads,
                                          threads == 1 ? "" : "s", vectorInstructions(), openblas_get_corename()));
    }
    return fmt::format("{}.", fmt::join(parts, "; "));
}

} // namespace kiloloop
