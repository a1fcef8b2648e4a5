#pragma once

#include "image/shape.h"

#include <span>
#include <vector>

namespace kiloloop {

/// A cell of a mirror, or a pixel of a pupil.
struct GridPoint {
    int x = 0;
    int y = 0;
};

/// Whether a shape has both an x and a y, and so shows where its cells lie.
bool hasGeometry(const Shape& shape);
std::vector<GridPoint> pointsOf(std::span<const std::size_t> cells, const Shape& shape);

} // namespace kiloloop
