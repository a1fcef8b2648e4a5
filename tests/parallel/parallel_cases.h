#pragma once

#include "parallel/executor.h"

#include <vector>

/// The kernels of the parallel suite, which nvcc builds apart from Qt.
namespace kiloloop::test {

using parallel::Executor;
using parallel::Index;
using parallel::Range;

/// A run of consecutive indices: joining two is associative, does not commute, and has no identity.
struct Stretch {
    Stretch() = delete;
    constexpr Stretch(Index from, Index to, bool joined) : first(from), last(to), whole(joined) {}
    bool operator==(const Stretch&) const = default;

    Index first;
    Index last;
    bool whole;
};

/// How often each place of x + xs.size() * (y + ys.size() * component) was visited, between two guard places.
std::vector<int> visitsOfForEach(Executor& executor, Range range, Index components);
std::vector<int> visitsOfForEach2d(Executor& executor, Range xs, Range ys, Index components);
/// Counts the multiples of 2^20 in a range too long to keep a place for each.
Index sparseVisits(Executor& executor, Range range);

Stretch joinIndices(Executor& executor, Range range, Stretch before, bool fold);
Stretch joinComponents(Executor& executor, Range range, Index components);
std::vector<Stretch> joinRows(Executor& executor, Range rows, Range columns);

/// Shortest distances from node 0 on a line where a step costs its length squared, by repeated min-plus products.
std::vector<int> minPlusDistances(Executor& executor, int nodes);
/// The largest eigenvalue of the matrix min(i, j), by power iteration, with the norm kept on the device.
double largestEigenvalue(Executor& executor, Index size);

/// The manual's example.
float brightestPixel(Executor& executor, const float* pixels, const float* dark, float* light, Index count);

} // namespace kiloloop::test
