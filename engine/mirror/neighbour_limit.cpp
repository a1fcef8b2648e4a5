#include "mirror/neighbour_limit.h"
#include <algorithm>
#include <functional>
#include <utility>

namespace kiloloop {

NeighbourLimit::NeighbourLimit(std::size_t width, std::span<const std::uint8_t> real, float maxDifference)
    : m_width(width), m_maxDifference(maxDifference), m_pairInX(real.size()), m_pairInY(real.size()) {
    for (std::size_t cell = 0; cell < real.size(); ++cell) {
        m_pairInX[cell] = cell % width != 0 ? real[cell] & real[cell - 1] : 0;
        m_pairInY[cell] = cell >= width ? real[cell] & real[cell - width] : 0;
    }
}

// A distance transform. One sweep each way does for a full grid, and a way round an obscuration takes a few more.
void NeighbourLimit::lower(std::span<float> shape, float slope) const noexcept {
    for (bool changed = true; std::exchange(changed, false);) {
        const auto pullDown = [&](std::size_t cell, std::size_t neighbour) {
            if (shape[cell] <= shape[neighbour] + slope) return;
            shape[cell] = shape[neighbour] + slope;
            changed = true;
        };
        for (std::size_t cell = 1; cell < shape.size(); ++cell) {
            if (m_pairInX[cell] != 0) pullDown(cell, cell - 1);
            if (m_pairInY[cell] != 0) pullDown(cell, cell - m_width);
        }
        for (std::size_t cell = shape.size() - 1; cell > 0; --cell) {
            if (m_pairInX[cell] != 0) pullDown(cell - 1, cell);
            if (m_pairInY[cell] != 0) pullDown(cell - m_width, cell);
        }
    }
}

void NeighbourLimit::raise(std::span<float> shape, float slope) const noexcept {
    std::ranges::transform(shape, shape.begin(), std::negate{});
    lower(shape, slope);
    std::ranges::transform(shape, shape.begin(), std::negate{});
}

void NeighbourLimit::narrow(std::span<float> low, std::span<float> high) const noexcept {
    const float slope = allowingForRounding(m_maxDifference, std::max(largestMagnitude(low), largestMagnitude(high)));
    raise(low, slope);
    lower(high, slope);
}

bool NeighbourLimit::apply(std::span<float> shape, std::span<float> scratch) const noexcept {
    const auto brokenAlong = [&](std::span<const std::uint8_t> pairs, std::size_t distance) {
        return largestDifferenceWhere(pairs.subspan(distance), shape.data() + distance, shape.data()) > m_maxDifference;
    };
    if (!brokenAlong(m_pairInX, 1) && !brokenAlong(m_pairInY, m_width)) return false;

    // Both envelopes meet the limit, and so does their mean.
    const float slope = allowingForRounding(m_maxDifference, largestMagnitude(shape));
    std::ranges::copy(shape, scratch.begin());
    lower(shape, slope);
    raise(scratch, slope);
    for (std::size_t cell = 0; cell < shape.size(); ++cell) shape[cell] = shape[cell] / 2 + scratch[cell] / 2;
    return true;
}

} // namespace kiloloop
