#pragma once

#include "core/host_memory.h"
#include <algorithm>
#include <span>

namespace kiloloop {

/// A matrix for work off the frame path, row after row.
template <typename T>
struct Dense {
    Dense() = default;
    Dense(std::size_t height, std::size_t width) : rows(height), columns(width), values(height * width) {}

    std::span<T> operator[](std::size_t row) { return std::span{values}.subspan(row * columns, columns); }
    std::span<const T> operator[](std::size_t row) const { return std::span{values}.subspan(row * columns, columns); }

    Dense firstRows(std::size_t count) const {
        Dense part{count, columns};
        std::copy_n(values.begin(), part.values.size(), part.values.begin());
        return part;
    }

    void scaleRow(std::size_t row, double factor) {
        for (T& value : (*this)[row]) value = static_cast<T>(value * factor);
    }

    Dense transposed() const {
        Dense turned{columns, rows};
        for (std::size_t i = 0; i < values.size(); ++i) turned[i % columns][i / columns] = values[i];
        return turned;
    }

    std::size_t rows = 0;
    std::size_t columns = 0;
    AlignedVector<T> values;
};

/// Long rows of floats that something else holds.
struct RowsView {
    std::span<const float> operator[](std::size_t row) const { return values.subspan(row * columns, columns); }

    std::size_t rows = 0;
    std::size_t columns = 0;
    std::span<const float> values;
};

} // namespace kiloloop
