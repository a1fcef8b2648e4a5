#pragma once

#include "core/host_memory.h"
#include "image/half.h"

#include <array>
#include <span>
#include <string>

namespace kiloloop {

enum class Precision : std::uint8_t { F32, F16 };
inline constexpr std::array<std::string_view, 2> kPrecisionNames{"f32", "f16"};

constexpr std::string_view nameOf(Precision precision) {
    return kPrecisionNames[static_cast<std::size_t>(precision)];
}

constexpr std::size_t sizeOf(Precision precision) {
    return precision == Precision::F32 ? sizeof(float) : sizeof(Half);
}

/// In float64.
double sumOfSquares(std::span<const float> values);

/// A checked matrix as the backends want it: row after row, padded with zeros, each row with a factor of its own.
class Matrix {
public:
    static constexpr std::size_t kMaxSide = std::size_t{1} << 26;

    struct Source {
        /// For messages.
        std::string name;
        std::span<const float> values;
        std::size_t rows = 0;
        std::size_t columns = 0;
        /// Whether `values` holds column after column.
        bool byColumns = false;
        /// Columns where this is 0 are left out. Empty for none.
        std::span<const float> columnWeights;
        /// Divides each row by its sum of squares, taken before any columns are left out.
        bool normalizeRows = false;
        Precision precision = Precision::F32;
    };

    /// Throws if a value in use is not finite.
    explicit Matrix(const Source& source);

    std::size_t rows() const noexcept { return m_rows; }
    std::size_t columns() const noexcept { return m_columns; }
    std::size_t stride() const noexcept { return m_stride; }
    Precision precision() const noexcept { return m_precision; }
    /// T is float or Half, as the precision says. A vector's length may be read past the end of any row.
    template <typename T>
    const T* row(std::size_t index) const noexcept {
        return reinterpret_cast<const T*>(m_bytes.data()) + index * m_stride;
    }
    /// Without its row's scale.
    double stored(std::size_t rowIndex, std::size_t column) const noexcept {
        return m_precision == Precision::F32 ? row<float>(rowIndex)[column]
                                             : static_cast<double>(row<Half>(rowIndex)[column]);
    }
    float value(std::size_t rowIndex, std::size_t column) const noexcept {
        return static_cast<float>(stored(rowIndex, column) * m_rowScales[rowIndex]);
    }
    std::span<const float> rowScales() const noexcept { return m_rowScales; }
    /// What storing it lost, relative, in the Frobenius norm.
    double roundingError() const noexcept { return m_roundingError; }

    /// The values of `count` columns from `first` on, row after row.
    AlignedVector<float> copyColumns(std::size_t first, std::size_t count) const;

    /// Summed in float64.
    std::vector<float> times(std::span<const float> vector) const;

private:
    std::size_t m_rows;
    std::size_t m_columns;
    std::size_t m_stride;
    Precision m_precision;
    AlignedVector<std::byte> m_bytes;
    std::vector<float> m_rowScales;
    double m_roundingError = 0;
};

} // namespace kiloloop
