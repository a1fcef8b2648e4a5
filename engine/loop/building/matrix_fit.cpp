#include "loop/building/matrix_fit.h"
#include "core/error.h"
#include "core/text.h"

namespace kiloloop {
namespace {

constexpr std::array kPixelRoles{Role::Dark, Role::Mask, Role::Reference, Role::PixelGain};

std::string stackAdvice(bool transposed) {
    return transposed ? "It looks transposed: a matrix is a stack of images along its slowest axis."
                      : "Load the matrix that was made for it.";
}

/// For a matrix whose images should have the frame's shape.
std::string matrixAdvice(const Shape& matrix, const Shape& frame) {
    const Shape image = Stack::guess(matrix).image;
    if (image.elements() == frame.elements()) return layoutAdvice(image, frame);
    return stackAdvice(looksTransposed(matrix, frame.elements(), true));
}

[[noreturn]] void refuseStack(const LoopSettings& settings, Role role, const std::string& wanted,
                              const std::string& advice) {
    const Shape& shape = settings.image(role)->shape;
    const Stack stack = Stack::guess(shape);
    throw SetupError{fmt::format("{} is {}, which is {} images of {}, but {}.", settings.describe(role), shape.text(),
                                 stack.count, stack.image.text(), wanted),
                     advice};
}

std::optional<Stack> stackFor(const LoopSettings& settings, const Shape& frame) {
    const Shape& matrix = settings.image(Role::Matrix)->shape;
    return settings.wiring.stages().expands() ? Stack::ofCount(matrix, frame.elements())
                                              : Stack::ofImages(matrix, frame);
}

/// `what` names whatever has the frame's shape.
Stack requireStack(const LoopSettings& settings, const Shape& frame, const std::string& what) {
    if (const std::optional<Stack> stack = stackFor(settings, frame)) return *stack;
    const Shape& shape = settings.image(Role::Matrix)->shape;
    refuseStack(settings, Role::Matrix, fmt::format("{} is {} ({} values)", what, frame.text(), frame.elements()),
                settings.wiring.stages().expands() ? stackAdvice(looksTransposed(shape, frame.elements(), false))
                                                   : matrixAdvice(shape, frame));
}

/// With no input yet, a pixel image shows its shape better than the matrix does.
Shape guessInput(const LoopSettings& settings) {
    const Shape& matrix = settings.image(Role::Matrix)->shape;
    const bool expands = settings.wiring.stages().expands();
    for (const Role role : kPixelRoles) {
        const Image* image = settings.image(role);
        if (image != nullptr && stackFor(settings, image->shape)) return image->shape;
    }
    return expands ? Shape{Stack::guess(matrix).count} : Stack::guess(matrix).image;
}

} // namespace

std::string inputName(const LoopSettings& settings, bool known) {
    return known ? fmt::format("stream \"{}\"", settings.wiring.inputs[0]) : "the matrix's input";
}

Shape fitPixels(const LoopSettings& settings, const std::optional<InputFormat>& input) {
    const Shape frame = input ? input->shape : guessInput(settings);
    const Stack stack = requireStack(settings, frame, inputName(settings, input.has_value()));
    if (frame.elements() % settings.wiring.bands != 0) {
        throw SetupError{fmt::format("'bands' is {}, which does not divide the {} pixels of {}.", settings.wiring.bands,
                                     frame.elements(), settings.describe(Role::Matrix))};
    }
    return settings.wiring.stages().expands() || frame.squeezed().rank() > stack.image.rank() ? frame : stack.image;
}

Shape shapeWithoutMatrix(const LoopSettings& settings, const std::optional<InputFormat>& input) {
    if (input) return input->shape;
    for (const Role role : kPixelRoles) {
        if (const Image* image = settings.image(role)) return image->shape;
    }
    throw NotReady{fmt::format("There is no stream \"{}\" yet.", settings.wiring.inputs[0]), "Start its writer."};
}

Shape fitMatrix(const LoopSettings& settings, std::span<const std::shared_ptr<const SensorCalibration>> sensors) {
    std::size_t total = 0;
    std::vector<std::string> counts;
    for (std::size_t i = 0; i < sensors.size(); ++i) {
        total += sensors[i]->valueShape().elements();
        counts.push_back(fmt::format("{} of \"{}\"", sensors[i]->valueShape().elements(), settings.wiring.inputs[i]));
    }
    const Stack stack =
        sensors.size() == 1
            ? requireStack(settings, sensors.front()->valueShape(),
                           "the map of slopes that 'grid' and 'slope_layout' give")
            : requireStack(settings, {total}, fmt::format("the sensors' total, {},", fmt::join(counts, " and ")));
    return settings.wiring.stages().expands() ? stack.image : Shape{stack.count, 1};
}

Shape fitModes(const LoopSettings& settings, std::size_t count) {
    const Shape& shape = settings.image(Role::Modes)->shape;
    if (const std::optional<Stack> stack = Stack::ofCount(shape, count)) return stack->image;
    refuseStack(settings, Role::Modes, fmt::format("'matrix' gives {} coefficients", count),
                stackAdvice(looksTransposed(shape, count, false)));
}

InputFormat settleSlicing(const InputFormat& input, const LoopSettings& settings) {
    if (!input.slice) return input;
    const auto fits = [&](const Shape& frame) {
        if (settings.sensor().lenslets.given()) return frame.rank() == 2;
        const bool imagesFit = std::ranges::all_of(kPixelRoles, [&](Role role) {
            return settings.image(role) == nullptr || settings.image(role)->shape.fits(frame);
        });
        return imagesFit && (!settings.sensorPrefix.empty() || settings.awaitsMatrix() || stackFor(settings, frame));
    };
    // Where neither fits, the message is about the likelier.
    if (fits(input.shape) && !fits(*input.slice)) return {input.shape, input.type};
    return {*input.slice, input.type, Slicing::Ring};
}

} // namespace kiloloop
