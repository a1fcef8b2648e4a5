#include "calibration/inversion.h"

#include "calibration/masks.h"
#include "core/text.h"
#include "image/fits.h"
#include "image/stack.h"

#include <lapacke.h>

#include <algorithm>
#include <cmath>

namespace kiloloop {
namespace {

/// Below this share of the largest, a float32 singular value is only rounding.
constexpr double kMinCut = 1e-6;
constexpr const char* kMatrixFile = "matrix.fits";
constexpr const char* kModesFile = "modes.fits";

constexpr const char* kAxisOrder = "A response is a stack of sensor images, with the actuators along its slowest axis.";

/// Throws where the masks show that the actuators lie along the fastest axis. Where only the response's own shape
/// suggests it, gives a note.
std::string checkAxisOrder(const Inversion::Inputs& inputs) {
    const Shape shape = inputs.response.image->shape.squeezed();
    if (shape.rank() < 2) return {};
    const Stack stack = Stack::guess(inputs.response.image->shape);
    const auto masksFit = [&](std::size_t actuators) {
        return (!inputs.mask.image || inputs.mask.image->values.size() == shape.elements() / actuators) &&
               (!inputs.actuators.image || inputs.actuators.image->values.size() == actuators);
    };
    const std::string what = fmt::format("{} is {}", inputs.response.text(), shape.text());
    if (!masksFit(stack.count) && masksFit(shape[0])) {
        throw SetupError{
            fmt::format("{}, and by the masks its {} actuators lie along the fastest axis.", what, shape[0]),
            fmt::format("{} Move that axis, or transpose a flat matrix.", kAxisOrder)};
    }
    // Sensors are square, or twice as long as they are wide.
    const bool sensorIsLast = shape.rank() == 3 && ((shape[1] == shape[2] && shape[0] != shape[1]) ||
                                                    shape[0] > 2 * std::max(shape[1], shape[2]));
    if (inputs.mask.image || inputs.actuators.image || (stack.count <= stack.image.elements() && !sensorIsLast))
        return {};
    return fmt::format("{}, which is taken as {} actuators and {} sensor values, but it may have its actuators along "
                       "the fastest axis. {}",
                       what, stack.count, stack.image.text(), kAxisOrder);
}

} // namespace

Inversion::Inversion(const StreamFolder& folder, Inputs inputs, const Progress& progress) {
    progress.report(0, "Reading");
    if (!inputs.response.image) inputs.response.load(folder);
    for (ImageSource* source : {&inputs.mask, &inputs.actuators}) {
        if (!source->image) source->loadMask(folder);
    }
    if (!inputs.response.image) throw SetupError{"There is no response to invert."};
    m_note = checkAxisOrder(inputs);
    const Image& response = *inputs.response.image;
    const Stack stack = Stack::guess(response.shape);
    m_sensorShape = stack.image;
    m_mirrorShape = inputs.actuators.image ? inputs.actuators.image->shape : Shape{stack.count};
    m_pixels = placesInUse(inputs.mask, "mask", m_sensorShape);
    m_actuators = placesInUse(inputs.actuators, "actuators", {stack.count});

    const std::size_t rank = std::min(m_pixels.size(), m_actuators.size());
    const double elements = static_cast<double>(m_pixels.size()) * static_cast<double>(m_actuators.size());
    requireHostMemory(4 * (2 * elements + 8 * std::pow(rank, 2)), "The inversion");
    std::vector<float> used; // A column for each actuator.
    used.reserve(m_pixels.size() * m_actuators.size());
    for (const std::size_t actuator : m_actuators) {
        for (const std::size_t pixel : m_pixels) {
            if (std::isfinite(used.emplace_back(response.values[actuator * m_sensorShape.elements() + pixel])))
                continue;
            throw SetupError{fmt::format("{} has NaN or an infinity at element {} of image {}, counting from 0.",
                                         inputs.response.text(), pixel, actuator),
                             "Measure it again, or mask that pixel."};
        }
    }
    progress.report(0.1, "Decomposing");
    m_singularValues.resize(rank);
    m_sensorVectors.resize(m_pixels.size() * rank);
    m_mirrorVectors.resize(rank * m_actuators.size());
    const auto rows = static_cast<int>(m_pixels.size());
    const int status = LAPACKE_sgesdd(LAPACK_COL_MAJOR, 'S', rows, static_cast<int>(m_actuators.size()), used.data(),
                                      rows, m_singularValues.data(), m_sensorVectors.data(), rows,
                                      m_mirrorVectors.data(), static_cast<int>(rank));
    if (status != 0)
        throw Error{fmt::format("LAPACK could not decompose {} (status {}).", inputs.response.text(), status)};
    if (m_singularValues[0] == 0)
        throw SetupError{fmt::format("{} is all zeros within the masks.", inputs.response.text())};
    progress.report(1, "Decomposed");
}

std::size_t Inversion::modesKept(double cut) const {
    const double least = std::max(cut, kMinCut) * m_singularValues[0];
    return std::ranges::count_if(m_singularValues, [&](float value) { return value > least; });
}

std::string Inversion::basisId(std::size_t kept) const {
    const std::string_view bytes{reinterpret_cast<const char*>(m_mirrorVectors.data()),
                                 m_mirrorVectors.size() * sizeof(float)};
    return fmt::format("{:016x}-{}", std::hash<std::string_view>{}(bytes), kept);
}

Image Inversion::matrix(double cut) const {
    const std::size_t kept = modesKept(cut);
    Image matrix{m_sensorShape.stacked(kept)};
    matrix.header.basisId = basisId(kept);
    for (std::size_t mode = 0; mode < kept; ++mode) {
        float* image = &matrix.values[mode * m_sensorShape.elements()];
        for (std::size_t i = 0; i < m_pixels.size(); ++i) {
            image[m_pixels[i]] = m_sensorVectors[mode * m_pixels.size() + i] / m_singularValues[mode];
        }
    }
    return matrix;
}

Image Inversion::modes(double cut) const {
    const std::size_t kept = modesKept(cut);
    Image modes{m_mirrorShape.stacked(kept)};
    modes.header.basisId = basisId(kept);
    for (std::size_t mode = 0; mode < kept; ++mode) {
        float* image = &modes.values[mode * m_mirrorShape.elements()];
        for (std::size_t i = 0; i < m_actuators.size(); ++i)
            image[m_actuators[i]] = m_mirrorVectors[i * m_singularValues.size() + mode];
    }
    return modes;
}

void Inversion::requireWritable(const Path& folder, Overwrite overwrite) {
    if (!std::filesystem::exists(folder)) return;
    for (const char* name : {kMatrixFile, kModesFile}) kiloloop::requireWritable(folder / name, overwrite);
}

void Inversion::save(const Path& folder, double cut, Overwrite overwrite) const {
    requireWritable(folder, overwrite);
    makeFolder(folder);
    // Neither takes its name until both are whole: one without the other would not be an inverse.
    StagedFile matrixFile{folder / kMatrixFile, overwrite};
    StagedFile modesFile{folder / kModesFile, overwrite};
    writeFits(matrixFile.path(), matrix(cut), Overwrite::Refuse);
    writeFits(modesFile.path(), modes(cut), Overwrite::Refuse);
    matrixFile.commit();
    modesFile.commit();
}

} // namespace kiloloop
