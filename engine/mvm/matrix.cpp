#include "mvm/matrix.h"

#include "core/text.h"
#include "parallel/mat_vec.h"

#include <algorithm>
#include <cmath>

namespace kiloloop {
namespace {

using parallel::Index;
using parallel::upTo;

constexpr std::size_t kRowAlignment = 32;
constexpr std::size_t kOverread = 256;
constexpr std::size_t kRowsAtOnce = 16;
/// A row's largest value is stored near 2 to this, far from both ends of half precision.
constexpr int kHalfExponent = 12;

/// Rows a multiple of a page apart would fall into the same few sets of the cache.
std::size_t strideFor(std::size_t columns) {
    const std::size_t stride = roundUp(columns, kRowAlignment);
    return stride % 512 == 0 ? stride + kRowAlignment : stride;
}

void copyRows(const Matrix::Source& source, std::size_t first, std::size_t count, std::span<float> rows) {
    if (!source.byColumns) {
        std::ranges::copy(source.values.subspan(first * source.columns, count * source.columns), rows.begin());
        return;
    }
    for (std::size_t column = 0; column < source.columns; ++column) {
        for (std::size_t row = 0; row < count; ++row) {
            rows[row * source.columns + column] = source.values[column * source.rows + first + row];
        }
    }
}

/// Returns the sum of squares.
double requireFinite(const Matrix::Source& source, std::span<const float> row, std::size_t index) {
    if (const double squares = sumOfSquares(row); std::isfinite(squares)) return squares;
    const auto bad = std::ranges::find_if(row, [](float value) { return !std::isfinite(value); });
    const auto column = static_cast<std::size_t>(bad - row.begin());
    throw SetupError{fmt::format("{} has {} at element {} of image {}, counting from 0.", source.name,
                                 std::isnan(*bad) ? "NaN" : "an infinity", source.byColumns ? index : column,
                                 source.byColumns ? column : index),
                     source.normalizeRows ? "Repair it: 'normalize_modes' uses masked pixels too."
                                          : "Repair it, or mask that pixel."};
}

double inverseNorm(const Matrix::Source& source, std::span<const float> row, std::size_t index) {
    const double inverse = 1 / requireFinite(source, row, index);
    if (std::isfinite(static_cast<float>(inverse))) return inverse;
    throw SetupError{
        fmt::format("Image {} of {} is all zeros, so 'normalize_modes' cannot divide by its norm.", index, source.name),
        "Remove that image, or switch 'normalize_modes' off."};
}

struct Rounded {
    double scale = 1;
    double lostSquares = 0;
};

Rounded roundToHalves(std::span<const float> row, Half* halves) {
    int exponent = 0;
    std::frexp(std::abs(std::ranges::max(row, {}, [](float value) { return std::abs(value); })), &exponent);
    Rounded rounded{.scale = std::ldexp(1.0, std::max(exponent - kHalfExponent, -126))};
    const auto inverse = static_cast<float>(1 / rounded.scale);
    const auto store = [&](Index i) {
        halves[i] = Half{row[i] * inverse};
        const double lost = static_cast<double>(halves[i]) * rounded.scale - row[i];
        return lost * lost;
    };
    rounded.lostSquares = parallel::foldInOrder<double>(upTo(row.size()), store, parallel::Sum{});
    return rounded;
}

} // namespace

double sumOfSquares(std::span<const float> values) {
    const auto square = [&](Index i) { return static_cast<double>(values[i]) * values[i]; };
    return parallel::foldInOrder<double>(upTo(values.size()), square, parallel::Sum{});
}

Matrix::Matrix(const Source& source)
    : m_rows(source.rows), m_columns(source.columns), m_stride(strideFor(m_columns)), m_precision(source.precision) {
    const std::size_t rowBytes = m_stride * sizeOf(m_precision);
    requireHostMemory(static_cast<double>(m_rows * rowBytes), source.name);
    m_bytes.resize(m_rows * rowBytes + kOverread);
    std::vector<float> some(std::min(kRowsAtOnce, m_rows) * m_columns);
    double squares = 0;
    double lostSquares = 0;
    for (std::size_t index = 0; index < m_rows; ++index) {
        if (index % kRowsAtOnce == 0) copyRows(source, index, std::min(kRowsAtOnce, m_rows - index), some);
        const std::span<float> values = std::span{some}.subspan(index % kRowsAtOnce * m_columns, m_columns);
        const double factor = source.normalizeRows ? inverseNorm(source, values, index) : 1;
        for (std::size_t column = 0; column < source.columnWeights.size(); ++column) {
            values[column] = source.columnWeights[column] == 0 ? 0 : values[column];
        }
        squares += factor * factor * requireFinite(source, values, index);
        std::byte* stored = &m_bytes[index * rowBytes];
        Rounded rounded;
        if (m_precision == Precision::F16) rounded = roundToHalves(values, reinterpret_cast<Half*>(stored));
        if (m_precision == Precision::F32) std::memcpy(stored, values.data(), values.size_bytes());
        lostSquares += factor * factor * rounded.lostSquares;
        m_rowScales.push_back(static_cast<float>(factor * rounded.scale));
    }
    if (squares > 0) m_roundingError = std::sqrt(lostSquares / squares);
}

AlignedVector<float> Matrix::copyColumns(std::size_t first, std::size_t count) const {
    AlignedVector<float> values(m_rows * count);
    for (std::size_t i = 0; i < m_rows; ++i) {
        for (std::size_t column = 0; column < count; ++column) values[i * count + column] = value(i, first + column);
    }
    return values;
}

std::vector<float> Matrix::times(std::span<const float> vector) const {
    std::vector<float> product(m_rows);
    parallel::Executor cpu;
    parallel::matVec<double>(
        cpu, upTo(m_rows), upTo(m_columns), [&](Index r, Index c) { return stored(r, c) * vector[c]; }, parallel::Sum{},
        [&](Index r, double sum) { product[r] = static_cast<float>(sum * m_rowScales[r]); });
    return product;
}

} // namespace kiloloop
