#pragma once

#include "calibration/algebra/dense.h"
#include "stream/image_source.h"

namespace kiloloop {

/// Where a mask, which has been read, is not 0; everywhere if it is unset. `key` names it if it does not fit `shape`.
std::vector<std::size_t> placesInUse(const ImageSource& mask, std::string_view key, const Shape& shape);

/// Where `power` is above that share of its usual value, which is the one that half of its sum lies above. That holds
/// however few of the places are lit.
std::vector<std::size_t> strongPlaces(std::span<const double> power, double share);

Image maskOf(std::span<const std::size_t> places, const Shape& shape);

/// A stack with an image for each row, which has the row's values at `places` and 0 elsewhere.
template <typename T>
Image scattered(const Dense<T>& rows, std::span<const std::size_t> places, const Shape& shape) {
    Image stack{shape.stacked(rows.rows)};
    for (std::size_t row = 0; row < rows.rows; ++row) {
        float* image = &stack.values[row * shape.elements()];
        for (std::size_t i = 0; i < places.size(); ++i) image[places[i]] = static_cast<float>(rows[row][i]);
    }
    return stack;
}

} // namespace kiloloop
