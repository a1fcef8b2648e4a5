#pragma once

#include "mirror/stroke.h"
#include <cstdint>
#include <span>
#include <vector>

namespace kiloloop {

/// Keeps neighbouring actuators, in x and in y, from differing by more than a mirror's face sheet can bear. Empty cells
/// are nobody's neighbours.
class NeighbourLimit {
public:
    /// `real` has rows of `width` cells.
    NeighbourLimit(std::size_t width, std::span<const std::uint8_t> real, float maxDifference);

    /// Narrows each cell's range to what its neighbours' ranges leave it, so that clipping to the result cannot break
    /// this limit. Where no shape meets both, some cell's low end comes out above its high end.
    void narrow(std::span<float> low, std::span<float> high) const noexcept;

    /// Leaves a shape that meets the limit exactly as it is. Where two cells differ by too much, both give way alike.
    /// Says whether it changed anything. Fit for the frame path; `scratch` is as long as `shape`.
    bool apply(std::span<float> shape, std::span<float> scratch) const noexcept;

private:
    /// Gives the highest shape that is nowhere above this one and meets a limit of `slope`.
    void lower(std::span<float> shape, float slope) const noexcept;
    /// Gives the lowest that is nowhere below it.
    void raise(std::span<float> shape, float slope) const noexcept;

    std::size_t m_width;
    float m_maxDifference;
    /// For each cell, 1 if it and the cell before it, in x or in y, are both real.
    std::vector<std::uint8_t> m_pairInX;
    std::vector<std::uint8_t> m_pairInY;
};

} // namespace kiloloop
