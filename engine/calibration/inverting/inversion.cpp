#include "calibration/inverting/inversion.h"
#include "calibration/bases/karhunen_loeve.h"
#include "calibration/masks.h"
#include "core/text.h"
#include "image/fits.h"
#include "image/image_file.h"
#include "image/stack.h"
#include "mirror/shape_kernels.h"
#include <future>
#include <numeric>

namespace kiloloop {

namespace {

/// Below this share of the largest, a float32 response's singular value is only rounding.
constexpr double kMinCut = 1e-6;
/// Multiplying a response by itself squares its condition. In single precision, this cut still keeps four digits.
constexpr double kMinCutInSingle = 0.03;
/// With fewer images, the CPU takes less time in double precision than a GPU takes to start.
constexpr std::size_t kManyImages = 500;
constexpr const char* kMatrixFile = "matrix.fits";
constexpr const char* kModesFile = "modes.fits";

Dense<double> scaledBothWays(Dense<double> matrix, std::span<const double> factors) {
    for (std::size_t i = 0; i < matrix.rows; ++i) {
        for (std::size_t j = 0; j < matrix.columns; ++j) matrix[i][j] *= factors[i] * factors[j];
    }
    return matrix;
}

/// The modes on the actuators in use, at unit length, and the factor that made each so.
std::pair<Dense<double>, std::vector<double>> unitModes(const MaskedResponse& response, const Image& modes) {
    Dense<double> rows{response.rows.rows, response.actuators.size()};
    std::vector<double> factors;
    for (std::size_t mode = 0; mode < rows.rows; ++mode) {
        std::ranges::transform(response.actuators, rows[mode].begin(), [&](std::size_t cell) {
            return modes.values[mode * response.mirror.elements() + cell];
        });
        const double squares = std::transform_reduce(rows[mode].begin(), rows[mode].end(), rows[mode].begin(), 0.0);
        rows.scaleRow(mode, factors.emplace_back(squares > 0 ? 1 / std::sqrt(squares) : 0));
    }
    return {std::move(rows), std::move(factors)};
}

/// How much more turbulence there is in each mode than in the median one, in rms, and at least 1. Weighting by this
/// makes damping fall on the high orders, and fills in smoothly what the sensor does not see.
std::vector<double> strengthInTurbulence(const Dense<double>& modes, std::span<const GridPoint> points,
                                         LinearAlgebra& algebra) {
    const Dense<double> spread = algebra.multiply(modes, kolmogorovCovariance(points), LinearAlgebra::Second::AsItIs);
    std::vector<double> variances(modes.rows);
    for (std::size_t mode = 0; mode < modes.rows; ++mode)
        variances[mode] = std::transform_reduce(modes[mode].begin(), modes[mode].end(), spread[mode].begin(), 0.0);
    std::vector<double> sorted = variances;
    std::ranges::sort(sorted);
    const double median = sorted[sorted.size() / 2];
    for (double& variance : variances) variance = median > 0 ? std::sqrt(std::max(variance / median, 1.0)) : 1;
    return variances;
}

} // namespace

Inversion::Inversion(const StreamFolder& folder, InversionInputs inputs, const Options& options,
                     const Progress& progress) {
    progress.report(0, "Reading");
    chooseAlgebra(folder, inputs, options);
    m_response = std::make_unique<MaskedResponse>(inputs, *m_algebra);
    inputs.response.image.reset();

    progress.report(0.2, "Multiplying");
    const RowsView& rows = m_response->rows;
    const float largest = largestMagnitude(rows.values);
    if (largest == 0) throw SetupError{fmt::format("{} is all zeros within the masks.", inputs.response.text())};
    const bool single = rows.rows > kManyImages && options.smallestCut >= kMinCutInSingle && !m_response->modes &&
                        std::abs(std::log10(largest)) < 12;
    if (single && !m_device.gpu) m_algebra = makeCpuAlgebra<float>();
    Dense<double> gram = m_algebra->gram(rows);
    progress.report(0.5, "Decomposing");
    decompose(std::move(gram));
}

void Inversion::chooseAlgebra(const StreamFolder& folder, InversionInputs& inputs, const Options& options) {
    const ImageSource& response = inputs.response;
    if (!response.image && response.kind != ImageSource::Kind::File) inputs.load(folder);
    const Shape shape = response.image ? response.image->shape : inspectImage(ImageName::parse(response.where)).shape;
    if (options.device) options.device->requirePresent();
    // Starting a GPU takes about as long as reading a large response.
    auto starting = std::async(std::launch::async, [&] {
        m_device = options.device                            ? *options.device
                   : Stack::guess(shape).count > kManyImages ? devicesForJob({}).front()
                                                             : DeviceId{};
        m_algebra = m_device.gpu ? makeGpuAlgebra(*m_device.gpu) : makeCpuAlgebra<double>();
    });
    inputs.load(folder);
    starting.get();
}

void Inversion::decompose(Dense<double> gram) {
    const MaskedResponse& response = *m_response;
    const auto noteSingularValues = [&](std::span<const double> squares) {
        for (const double square : squares.first(std::min(squares.size(), response.pixels.size())))
            m_singularValues.push_back(static_cast<float>(std::sqrt(std::max(square, 0.0))));
    };
    if (!response.modes) {
        m_eigen = m_algebra->eigen(std::move(gram));
        return noteSingularValues(m_eigen.values);
    }
    Dense<double> modes;
    std::tie(modes, m_factors) = unitModes(response, *response.modes);
    m_eigen = m_algebra->eigen(scaledBothWays(gram, m_factors));
    noteSingularValues(m_eigen.values);
    if (!hasGeometry(response.mirror)) return;
    std::ranges::transform(m_factors,
                           strengthInTurbulence(modes, pointsOf(response.actuators, response.mirror), *m_algebra),
                           m_factors.begin(), std::multiplies{});
    m_eigen = m_algebra->eigen(scaledBothWays(std::move(gram), m_factors));
}

Damping Inversion::damping(std::optional<double> cut, std::optional<double> regularization) const {
    if (cut || regularization) return {cut.value_or(0), regularization.value_or(0)};
    if (!m_response->modes) return {};
    // Given modes are inverted exactly if the sensor tells them all apart.
    constexpr double kWeakest = 0.01;
    return {m_singularValues.back() > kWeakest * m_singularValues[0] ? kWeakest : 0.05};
}

double Inversion::threshold(double share) const {
    return std::pow(share * m_singularValues[0], 2);
}

std::size_t Inversion::modesKept(double cut) const {
    const double least = std::max(threshold(cut), kMinCut * kMinCut * m_eigen.values[0]);
    return std::ranges::count_if(m_eigen.values, [&](double value) { return value > least; });
}

Inverse Inversion::inverse(const Damping& damping, Order order, const Progress& progress) const {
    constexpr auto kAsItIs = LinearAlgebra::Second::AsItIs;
    const MaskedResponse& response = *m_response;
    // Each row of the matrix is these weights times the rows of the response.
    Dense<double> vectors = m_eigen.vectors.firstRows(modesKept(damping.cut));
    Dense<double> weights = vectors;
    for (std::size_t row = 0; row < weights.rows; ++row)
        weights.scaleRow(row, 1 / (m_eigen.values[row] + threshold(damping.regularization)));

    Inverse inverse;
    if (response.modes) {
        weights = scaledBothWays(m_algebra->multiply(vectors.transposed(), weights, kAsItIs), m_factors);
        inverse.modes = *response.modes;
    } else {
        if (order == Order::LowFirst && hasGeometry(response.mirror)) {
            progress.report(0, "Ordering the modes");
            const Dense<double> rotation =
                karhunenLoeveRotation(vectors, pointsOf(response.actuators, response.mirror), *m_algebra);
            weights = m_algebra->multiply(rotation, weights, kAsItIs);
            vectors = m_algebra->multiply(rotation, vectors, kAsItIs);
        }
        inverse.modes = scattered(vectors, response.actuators, response.mirror);
        response.slaving.apply(inverse.modes.values);
    }
    vectors = {};
    progress.report(0.5, "Making the matrix");
    Dense<float> matrix = m_algebra->combine(weights, response.rows);
    if (response.pixels.size() == response.sensor.elements()) {
        inverse.matrix.shape = response.sensor.stacked(matrix.rows);
        inverse.matrix.values = std::move(matrix.values);
    } else {
        inverse.matrix = scattered(matrix, response.pixels, response.sensor);
    }

    Provenance& ofModes = inverse.modes.header = Provenance::of("modes");
    ofModes.basisId = basisIdOf(inverse.modes.values);
    ofModes.mirror = response.mirror;
    Provenance& ofMatrix = inverse.matrix.header = response.header;
    std::tie(ofMatrix.kind, ofMatrix.basisId, ofMatrix.date, ofMatrix.mirror) =
        std::tuple{"matrix", ofModes.basisId, ofModes.date, ofModes.mirror};
    return inverse;
}

void Inverse::requireWritable(const Path& folder, Overwrite overwrite) {
    if (std::filesystem::is_directory(folder)) {
        for (const char* name : {kMatrixFile, kModesFile}) kiloloop::requireWritable(folder / name, overwrite);
        return;
    }
    requireFolderCanBeMade(folder);
}

void Inverse::save(const Path& folder, Overwrite overwrite) const {
    requireWritable(folder, overwrite);
    makeFolder(folder);
    // Neither takes its name until both are whole: one without the other would not be an inverse.
    StagedFile matrixFile{folder / kMatrixFile, overwrite};
    StagedFile modesFile{folder / kModesFile, overwrite};
    auto writingModes = std::async(std::launch::async, [&] { writeFits(modesFile.path(), modes, Overwrite::Refuse); });
    writeFits(matrixFile.path(), matrix, Overwrite::Refuse);
    writingModes.get();
    matrixFile.commit();
    modesFile.commit();
}

} // namespace kiloloop
