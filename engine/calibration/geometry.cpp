#include "calibration/geometry.h"

#include <algorithm>

namespace kiloloop {

bool hasGeometry(const Shape& shape) {
    return shape.squeezed().rank() == 2;
}

std::vector<GridPoint> pointsOf(std::span<const std::size_t> cells, const Shape& shape) {
    const std::size_t width = shape.squeezed()[0];
    std::vector<GridPoint> points;
    for (const std::size_t cell : cells)
        points.push_back({static_cast<int>(cell % width), static_cast<int>(cell / width)});
    return points;
}

} // namespace kiloloop
