#pragma once

#include "mvm/matrix.h"

namespace kiloloop {

/// Rows that share each load of the vector.
inline constexpr std::size_t kRowsTogether = 8;

struct RowWork {
    const Matrix* matrix = nullptr;
    std::size_t firstRow = 0;
    std::size_t firstColumn = 0;
    /// May be read `kVectorOverread` past its end.
    std::span<const float> vector;
    /// One for each row, without its scale.
    std::span<float> sums;
    /// Takes the last rows first. The sums are the same.
    bool backwards = false;
};

void multiplyRows(const RowWork& work) noexcept;

/// The whole product, with the rows' scales, on the calling thread. `vector` may be read as in `RowWork`.
void multiply(const Matrix& matrix, const float* vector, std::span<float> product) noexcept;

/// The instruction set chosen for this processor, such as "AVX2".
std::string_view vectorInstructions();

} // namespace kiloloop
