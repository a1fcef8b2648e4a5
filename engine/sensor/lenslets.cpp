#include "sensor/lenslets.h"
#include <cmath>

namespace kiloloop {

Shape Lenslets::slopeShape() const {
    return layout == SlopeLayout::Stacked ? Shape{grid[0], 2 * std::size_t{grid[1]}}
                                          : Shape{2 * std::size_t{grid[0]}, grid[1]};
}

Subaperture Lenslets::at(std::size_t column, std::size_t row) const {
    const auto along = [&](std::size_t axis, std::size_t index) {
        const double centre = origin[axis] + (static_cast<double>(index) + 0.5) * pitch - 0.5;
        // Whole windows are added after rounding, so that rounding cannot make two of them overlap.
        const double beyondWindows = origin[axis] + (static_cast<double>(index) + 0.5) * (pitch - window());
        const double first = std::floor(beyondWindows + 0.5) + static_cast<double>(index) * window();
        return std::pair{static_cast<int>(first), static_cast<float>(centre - first)};
    };
    const auto [x, centreX] = along(0, column);
    const auto [y, centreY] = along(1, row);
    const bool stacked = layout == SlopeLayout::Stacked;
    const auto slopeX = static_cast<std::uint32_t>(row * (stacked ? 1 : 2) * grid[0] + column);
    return {x, y, centreX, centreY, slopeX, slopeX + (stacked ? grid[0] * grid[1] : grid[0])};
}

} // namespace kiloloop
