#include "calibration/inverting/masked_response.h"
#include "calibration/bases/karhunen_loeve.h"
#include "calibration/masks.h"
#include "core/error.h"
#include "core/text.h"
#include "image/stack.h"
#include "mirror/shape_kernels.h"
#include "mvm/matrix.h"
#include <cmath>
#include <numeric>

namespace kiloloop {

namespace {

/// A mask that is found from the response keeps what has these shares of the usual sum of squares.
constexpr double kWeakPixel = 0.03;
constexpr double kWeakActuator = 0.1;

constexpr const char* kAxisOrder = "A response is a stack of sensor images, with the actuators along its slowest axis.";

/// Throws where the masks show that the actuators lie along the fastest axis. Where only the response's own shape
/// suggests it, gives a note.
std::string checkAxisOrder(const InversionInputs& inputs) {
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

bool isModal(const InversionInputs& inputs, std::size_t images) {
    const Provenance& header = inputs.response.image->header;
    const bool measuredOnModes = header.kind == "response" && !header.basisId.empty();
    if (!inputs.modes.image) {
        if (!measuredOnModes) return false;
        throw SetupError{fmt::format("{} was measured on modes.", inputs.response.text()), "Give those as --modes."};
    }
    if (measuredOnModes && header.basisId != basisIdOf(inputs.modes.image->values))
        throw SetupError{
            fmt::format("{} was measured on other modes than {}.", inputs.response.text(), inputs.modes.text())};
    if (header.kind == "response") return measuredOnModes;

    const Stack basis = Stack::guess(inputs.modes.image->shape);
    if (basis.count != images || basis.image.elements() != images) return inputs.modal.value_or(basis.count == images);
    if (inputs.modal) return *inputs.modal;
    throw SetupError{
        fmt::format("{} has {} images, as many as there are both actuators and modes.", inputs.response.text(), images),
        "Say which it was measured on, with --zonal or --modal."};
}

/// From the modes, the mask of actuators or the header, preferring a shape with both x and y.
Shape mirrorShapeOf(const InversionInputs& inputs, std::size_t cells) {
    std::vector<Shape> known;
    if (inputs.modes.image) known.push_back(Stack::guess(inputs.modes.image->shape).image);
    if (inputs.actuators.image) known.push_back(inputs.actuators.image->shape);
    known.push_back(inputs.response.image->header.mirror);
    known.push_back({cells});
    std::erase_if(known, [&](const Shape& shape) { return shape.rank() == 0 || shape.elements() != cells; });
    const auto flat = std::ranges::find_if(known, hasGeometry);
    return flat != known.end() ? *flat : known.front();
}

/// Over the images, for each value of the sensor. One that is not finite somewhere counts as dead.
std::vector<double> powerOfPixels(std::span<const float> response, std::size_t pixels) {
    std::vector<double> power(pixels);
    for (std::size_t first = 0; first < response.size(); first += pixels) {
        for (std::size_t i = 0; i < pixels; ++i)
            power[i] += static_cast<double>(response[first + i]) * response[first + i];
    }
    std::ranges::replace_if(power, [](double value) { return !std::isfinite(value); }, 0);
    return power;
}

void addImage(const ImageSource& response, std::size_t image, std::span<const std::size_t> pixels, float share,
              std::span<float> row) {
    const float* values = &response.image->values[image * Stack::guess(response.image->shape).image.elements()];
    for (std::size_t i = 0; i < pixels.size(); ++i) {
        row[i] += share * values[pixels[i]];
        if (std::isfinite(row[i])) continue;
        throw SetupError{fmt::format("{} has NaN or an infinity at element {} of image {}, counting from 0.",
                                     response.text(), pixels[i], image),
                         "Measure it again, or mask that pixel."};
    }
}

/// The cells that some mode moves.
std::vector<std::size_t> supportOf(const Image& modes, std::size_t cells) {
    return strongPlaces(powerOfPixels(modes.values, cells), 1e-10);
}

} // namespace

void InversionInputs::load(const StreamFolder& folder) {
    for (ImageSource* source : {&mask, &actuators}) {
        if (!source->image) source->loadMask(folder);
    }
    for (ImageSource* source : {&modes, &response}) {
        if (!source->image) source->load(folder);
    }
    if (!response.image) throw SetupError{"There is no response to invert."};
    if (modes.image && !std::isfinite(sumOfSquares(modes.image->values)))
        throw SetupError{fmt::format("{} has NaN or an infinity.", modes.text())};
}

MaskedResponse::MaskedResponse(const InversionInputs& inputs, LinearAlgebra& algebra)
    : header(inputs.response.image->header) {
    const Image& response = *inputs.response.image;
    const Stack stack = Stack::guess(response.shape);
    const bool modal = isModal(inputs, stack.count);
    if (!modal && header.kind != "response") note = checkAxisOrder(inputs);
    sensor = stack.image;
    pixels = inputs.findMask ? strongPlaces(powerOfPixels(response.values, sensor.elements()), kWeakPixel)
                             : placesInUse(inputs.mask, "mask", sensor);
    requireHostMemory(12.0 * static_cast<double>(stack.count) *
                          (static_cast<double>(pixels.size()) + 4.0 * static_cast<double>(stack.count)),
                      "The inversion");

    Stack basis{{stack.count}, 0};
    if (const Image* given = inputs.modes.image.get())
        basis = !modal && given->shape.elements() == stack.count ? Stack{given->shape.squeezed(), 1}
                                                                 : Stack::guess(given->shape);
    if ((modal ? basis.count : basis.image.elements()) != stack.count) {
        throw SetupError{fmt::format("{} has {} images, but {} is {} modes of {}.", inputs.response.text(), stack.count,
                                     inputs.modes.text(), basis.count, basis.image.text()),
                         "A response has an image for each cell of the mirror, or for each mode."};
    }
    mirror = mirrorShapeOf(inputs, basis.image.elements());
    if (inputs.modes.image)
        modes.emplace(mirror.stacked(basis.count), std::span<const float>{inputs.modes.image->values});
    if (!modal) {
        chooseActuators(inputs);
        gatherActuators(inputs);
        if (modes) projectOnModes(algebra);
        return;
    }

    if (inputs.slave)
        throw SetupError{"The response was measured on the modes as they are, so they cannot be slaved.",
                         "Measure it on the actuators."};
    actuators = supportOf(*inputs.modes.image, mirror.elements());
    Dense<float> gathered{stack.count, pixels.size()};
    for (std::size_t mode = 0; mode < gathered.rows; ++mode) addImage(inputs.response, mode, pixels, 1, gathered[mode]);
    keep(std::move(gathered));
}

void MaskedResponse::keep(Dense<float> gathered) {
    const auto kept = std::make_shared<const Dense<float>>(std::move(gathered));
    rows = {kept->rows, kept->columns, kept->values};
    m_storage = kept;
}

void MaskedResponse::chooseActuators(const InversionInputs& inputs) {
    std::vector<double> power(mirror.elements());
    const bool ours = header.kind == "response";
    for (std::size_t cell = 0; cell < power.size() && (ours || inputs.findActuators); ++cell) {
        const float* image = &inputs.response.image->values[cell * sensor.elements()];
        for (const std::size_t pixel : pixels) power[cell] += static_cast<double>(image[pixel]) * image[pixel];
    }
    // Our own measurement leaves zeros for the cells that it was not to poke, which may be empty.
    const auto unreal = [&](std::size_t cell) { return ours && power[cell] == 0; };
    std::vector<std::size_t> real = placesInUse({}, "", mirror);
    std::erase_if(real, unreal);

    actuators = placesInUse(inputs.actuators, "actuators", mirror);
    const auto keepOnly = [&](const std::vector<std::size_t>& places) {
        std::erase_if(actuators, [&](std::size_t cell) { return !std::ranges::binary_search(places, cell); });
    };
    keepOnly(real);
    if (inputs.findActuators) keepOnly(strongPlaces(power, kWeakActuator));
    if (modes) keepOnly(supportOf(*modes, mirror.elements()));
    if (actuators.empty() || pixels.empty())
        throw SetupError{fmt::format("{} is all zeros within the masks.", inputs.response.text())};
    if (!inputs.slave) return;

    slaving = {mirror, actuators, real};
}

void MaskedResponse::gatherActuators(const InversionInputs& inputs) {
    const std::span<const float> whole = inputs.response.image->values;
    if (actuators.size() * pixels.size() == whole.size() && std::isfinite(largestMagnitude(whole))) {
        rows = {actuators.size(), pixels.size(), whole};
        m_storage = inputs.response.image;
        return;
    }
    Dense<float> gathered{actuators.size(), pixels.size()};
    for (std::size_t row = 0; row < gathered.rows; ++row)
        addImage(inputs.response, actuators[row], pixels, 1, gathered[row]);
    for (const Slaving::Slave& slave : slaving.slaves()) {
        for (const std::size_t master : slave.masters)
            addImage(inputs.response, slave.cell, pixels, 1 / static_cast<float>(slave.masters.size()),
                     gathered[master]);
    }
    keep(std::move(gathered));
}

void MaskedResponse::projectOnModes(LinearAlgebra& algebra) {
    Image& basis = modes.value();
    Dense<double> commands{basis.shape.axes().back(), actuators.size()};
    for (std::size_t mode = 0; mode < commands.rows; ++mode)
        std::ranges::transform(actuators, commands[mode].begin(),
                               [&](std::size_t cell) { return basis.values[mode * mirror.elements() + cell]; });
    keep(algebra.combine(commands, rows));
    basis = scattered(commands, actuators, mirror);
    slaving.apply(basis.values);
}

} // namespace kiloloop
