#include "controller/basis_comparison.h"

#include "core/random.h"
#include "mvm/cpu/frame_kernels.h"
#include "mvm/cpu/row_kernels.h"

#include <algorithm>
#include <cmath>

namespace kiloloop {
namespace {

struct Products {
    void add(double old, double next) {
        oldSquares += old * old;
        nextSquares += next * next;
        cross += old * next;
    }
    bool empty() const { return oldSquares == 0 || nextSquares == 0; }
    double correlation() const { return empty() ? 0 : cross / std::sqrt(oldSquares * nextSquares); }
    double factor() const { return empty() ? 1 : cross / oldSquares; }
    /// Another cut of the singular values adds much to an image or takes much away, but keeps the rest as it is.
    bool alike() const {
        const auto whole = [](double share) { return share > 0.5 && share < 2; };
        return correlation() > 0.5 || (correlation() > 0.15 && (whole(factor()) || whole(cross / nextSquares)));
    }

    double oldSquares = 0;
    double nextSquares = 0;
    double cross = 0;
};

StackLikeness compareImages(const Matrix& old, const Matrix& next, bool byColumns) {
    if (old.rows() != next.rows() || old.columns() != next.columns()) return {.firstUnlike = 0};
    std::vector<Products> images(byColumns ? old.columns() : old.rows());
    for (std::size_t row = 0; row < old.rows() && &old != &next; ++row) {
        const double oldScale = old.rowScales()[row];
        const double nextScale = next.rowScales()[row];
        for (std::size_t column = 0; column < old.columns(); ++column)
            images[byColumns ? column : row].add(oldScale * old.stored(row, column),
                                                 nextScale * next.stored(row, column));
    }
    StackLikeness likeness{.nearlySame = true};
    for (const Products& image : images) {
        if (!image.empty() && !image.alike() && !likeness.firstUnlike) likeness.firstUnlike = likeness.factors.size();
        likeness.nearlySame = likeness.nearlySame && (image.empty() || image.correlation() > 0.9);
        likeness.factors.push_back(image.factor());
    }
    return likeness;
}

/// A frame that excites each of the matrix's coefficients about equally.
std::vector<float> probeFrame(const Matrix& matrix, std::uint64_t seed) {
    std::vector<float> frame(matrix.columns() + kVectorOverread);
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
        double squares = 0;
        for (std::size_t column = 0; column < matrix.columns(); ++column)
            squares += std::pow(matrix.stored(row, column), 2);
        if (squares == 0) continue;
        const double weight = randomUniform(randomSequence(seed) + row) / (squares * matrix.rowScales()[row]);
        for (std::size_t column = 0; column < matrix.columns(); ++column)
            frame[column] += static_cast<float>(weight * matrix.stored(row, column));
    }
    return frame;
}

std::vector<float> commandFor(const Basis& basis, const std::vector<float>& frame) {
    std::vector<float> coefficients(basis.modeCount() + kVectorOverread);
    multiply(*basis.matrix(), frame.data(), std::span{coefficients}.first(basis.modeCount()));
    std::vector<float> command(basis.actuatorCount());
    basis.expand(coefficients.data(), command);
    return command;
}

} // namespace

StackLikeness compareMatrices(const Matrix& old, const Matrix& next) {
    return compareImages(old, next, false);
}

StackLikeness compareModes(const Basis& old, const Basis& next) {
    if (old.modes() && next.modes()) return compareImages(*old.modes()->matrix(), *next.modes()->matrix(), true);
    if (old.modes() || next.modes()) return {.firstUnlike = 0};
    return {.nearlySame = true, .factors = std::vector<double>(next.modeCount(), 1)};
}

CommandLikeness compareCommands(const Basis& old, const Basis& next) {
    // Each probe of a small basis says little, and costs little.
    const Basis& smaller = next.modeCount() < old.modeCount() ? next : old;
    const std::size_t probes = std::min<std::size_t>(divideUp<std::size_t>(256, smaller.modeCount()), 8);
    Products commands;
    for (std::size_t probe = 0; probe < probes; ++probe) {
        const std::vector<float> frame = probeFrame(*smaller.matrix(), probe);
        const std::vector<float> before = commandFor(old, frame);
        const std::vector<float> after = commandFor(next, frame);
        for (std::size_t i = 0; i < before.size(); ++i) commands.add(before[i], after[i]);
    }
    return {commands.correlation(), commands.factor()};
}

} // namespace kiloloop
