#include "calibration/bases/mirror_surfaces.h"
#include "calibration/masks.h"
#include "core/error.h"
#include "core/text.h"
#include "image/stack.h"
#include "mvm/matrix.h"
#include <cmath>
#include <numeric>

namespace kiloloop {

namespace {

/// Helmert's contrasts: orthonormal rows that each sum to 0.
Dense<double> contrasts(std::size_t count) {
    Dense<double> rows{count - 1, count};
    for (std::size_t row = 0; row < rows.rows; ++row) {
        const auto before = static_cast<double>(row + 1);
        std::fill_n(rows[row].begin(), row + 1, 1);
        rows[row][row + 1] = -before;
        rows.scaleRow(row, 1 / std::sqrt(before * (before + 1)));
    }
    return rows;
}

/// The pixels that the actuators reach. A fine grid is thinned, since the cost goes as the square of their number.
std::vector<std::size_t> pupilOf(const Image& influence, const Stack& stack, std::span<const std::size_t> actuators) {
    std::vector<double> reach(stack.image.elements());
    for (const std::size_t actuator : actuators) {
        for (std::size_t i = 0; i < reach.size(); ++i)
            reach[i] += std::pow(influence.values[actuator * reach.size() + i], 2);
    }
    const std::vector<std::size_t> all = strongPlaces(reach, 0.1);
    const std::size_t width = stack.image.squeezed()[0];
    for (std::size_t stride = 1;; ++stride) {
        std::vector<std::size_t> some = all;
        std::erase_if(some,
                      [&](std::size_t pixel) { return pixel % width % stride != 0 || pixel / width % stride != 0; });
        if (some.size() <= std::max<std::size_t>(8000, 4 * actuators.size())) return some;
    }
}

/// Takes out of each row its share of the one command that makes a mean, so that no combination of them has one.
void removeMean(Dense<double>& influence) {
    std::vector<double> means(influence.rows);
    for (std::size_t row = 0; row < means.size(); ++row)
        means[row] = std::reduce(influence[row].begin(), influence[row].end());
    const double length = std::sqrt(std::inner_product(means.begin(), means.end(), means.begin(), 0.0));
    // Functions whose own mean has been taken out leave only rounding here.
    const double size =
        std::sqrt(std::inner_product(influence.values.begin(), influence.values.end(), influence.values.begin(), 0.0));
    for (double& mean : means) mean = length > 1e-4 * size ? mean / length : 0;
    for (std::size_t point = 0; point < influence.columns; ++point) {
        double share = 0;
        for (std::size_t row = 0; row < means.size(); ++row) share += means[row] * influence[row][point];
        for (std::size_t row = 0; row < means.size(); ++row) influence[row][point] -= means[row] * share;
    }
}

} // namespace

MirrorSurfaces::MirrorSurfaces(const ImageSource& actuatorMask, const ImageSource& influence, LinearAlgebra& algebra) {
    using enum LinearAlgebra::Second;
    const Stack stack = influence.image ? Stack::guess(influence.image->shape) : Stack{};
    mirror = actuatorMask.image ? actuatorMask.image->shape : Shape{stack.count};
    if (!hasGeometry(influence.image ? stack.image : mirror)) {
        throw SetupError{
            fmt::format("{} is {}, which does not show where the actuators lie.",
                        influence.image ? "Each influence function" : "The mirror",
                        (influence.image ? stack.image : mirror).text()),
            "Give --actuators as an image of the mirror, or --influence as a stack of an image for each actuator."};
    }
    actuators = placesInUse(actuatorMask, "actuators", influence.image ? Shape{stack.count} : mirror);
    if (actuators.size() < 2) throw SetupError{"One actuator makes nothing but piston."};
    requireHostMemory(8.0 * 8 * std::pow(actuators.size(), 2), "The basis");
    if (!influence.image) {
        pupil = pointsOf(actuators, mirror);
        surfaces = commands = contrasts(actuators.size());
        return;
    }

    if (!std::isfinite(sumOfSquares(influence.image->values)))
        throw SetupError{fmt::format("{} has NaN or an infinity.", influence.text()), "Make it 0 outside the pupil."};
    const std::vector<std::size_t> pixels = pupilOf(*influence.image, stack, actuators);
    if (pixels.size() < 2) throw SetupError{fmt::format("{} shows no actuator moving the surface.", influence.text())};
    pupil = pointsOf(pixels, stack.image);
    Dense<double> functions{actuators.size(), pixels.size()};
    for (std::size_t row = 0; row < functions.rows; ++row)
        std::ranges::transform(pixels, functions[row].begin(), [&](std::size_t pixel) {
            return influence.image->values[actuators[row] * stack.image.elements() + pixel];
        });
    removeMean(functions);

    // A surface that takes a thousand times the usual command is one that the mirror cannot make.
    const Eigensystem stiffness = algebra.eigen(algebra.multiply(functions, functions, Transposed));
    commands = stiffness.vectors.firstRows(
        std::ranges::count_if(stiffness.values, [&](double value) { return value > 1e-6 * stiffness.values[0]; }));
    for (std::size_t row = 0; row < commands.rows; ++row) commands.scaleRow(row, 1 / std::sqrt(stiffness.values[row]));
    surfaces = algebra.multiply(commands, functions, AsItIs);
}

} // namespace kiloloop
