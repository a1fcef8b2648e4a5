#pragma once

#include "calibration/algebra/dense.h"
#include <memory>

namespace kiloloop {

/// Of a symmetric matrix: the largest value first, and a row for each vector.
struct Eigensystem {
    /// From LAPACK's order, which is the other way round.
    static Eigensystem fromAscending(std::vector<double> values, Dense<double> vectors);

    std::vector<double> values;
    Dense<double> vectors;
};

/// The costly steps of making a basis and inverting a response, on one device. Everything comes and goes in host
/// memory.
class LinearAlgebra {
public:
    enum class Second : std::uint8_t { AsItIs, Transposed };

    virtual ~LinearAlgebra() = default;

    /// Each row times each other.
    virtual Dense<double> gram(const RowsView& rows) = 0;
    virtual Eigensystem eigen(Dense<double> symmetric) = 0;
    virtual Dense<double> multiply(const Dense<double>& first, const Dense<double>& second, Second how) = 0;
    /// `weights` times `rows`, for rows that are too long to keep in double precision.
    virtual Dense<float> combine(const Dense<double>& weights, const RowsView& rows) = 0;
};

/// It works in T, which is float or double.
template <typename T>
std::unique_ptr<LinearAlgebra> makeCpuAlgebra();
/// It works in double precision, with cuBLAS and cuSOLVER.
std::unique_ptr<LinearAlgebra> makeGpuAlgebra(int gpu);

} // namespace kiloloop
