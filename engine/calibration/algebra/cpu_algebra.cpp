#include "calibration/algebra/linear_algebra.h"
#include "core/error.h"
#include "core/text.h"
#include <cblas.h>
#include <lapacke.h>

#include <utility>

namespace kiloloop {

namespace {

/// Long rows are taken this many columns at a time, where they must be widened.
constexpr std::size_t kBlockColumns = 2048;

template <typename T>
class CpuAlgebra final : public LinearAlgebra {
public:
    Dense<double> gram(const RowsView& rows) override {
        const auto n = static_cast<int>(rows.rows);
        Dense<T> sums{rows.rows, rows.rows};
        forEachBlock(rows, [&](const T* block, std::size_t /*first*/, int width, int stride) {
            pick(cblas_ssyrk, cblas_dsyrk)(CblasRowMajor, CblasLower, CblasNoTrans, n, width, 1, block, stride, 1,
                                           sums.values.data(), n);
        });
        for (std::size_t row = 0; row < rows.rows; ++row) {
            for (std::size_t column = 0; column < row; ++column) sums[column][row] = sums[row][column];
        }
        return convert<double>(std::move(sums));
    }

    Eigensystem eigen(Dense<double> symmetric) override {
        const auto n = static_cast<int>(symmetric.rows);
        Dense<T> vectors = convert<T>(std::exchange(symmetric, {}));
        std::vector<T> values(vectors.rows);
        if (const int status = pick(LAPACKE_ssyevd, LAPACKE_dsyevd)(LAPACK_COL_MAJOR, 'V', 'L', n,
                                                                    vectors.values.data(), n, values.data()))
            throw Error{fmt::format("LAPACK could not decompose a matrix of order {} (status {}).", n, status)};
        return Eigensystem::fromAscending({values.begin(), values.end()}, convert<double>(std::move(vectors)));
    }

    Dense<double> multiply(const Dense<double>& first, const Dense<double>& second, Second how) override {
        if constexpr (std::is_same_v<T, double>) {
            return product(first, second, how);
        } else {
            return convert<double>(product(convert<T>(first), convert<T>(second), how));
        }
    }

    Dense<float> combine(const Dense<double>& weights, const RowsView& rows) override {
        const Dense<T> left = convert<T>(weights);
        if constexpr (std::is_same_v<T, float>) {
            return product(left, rows, Second::AsItIs);
        } else {
            Dense<float> result{weights.rows, rows.columns};
            Dense<T> part{weights.rows, kBlockColumns};
            forEachBlock(rows, [&](const T* block, std::size_t first, int width, int stride) {
                const auto inner = static_cast<int>(rows.rows);
                cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, static_cast<int>(left.rows), width, inner, 1,
                            left.values.data(), inner, block, stride, 0, part.values.data(), kBlockColumns);
                for (std::size_t row = 0; row < left.rows; ++row)
                    std::copy_n(part[row].begin(), width, &result[row][first]);
            });
            return result;
        }
    }

private:
    static auto pick(auto forFloat, auto forDouble) {
        return std::get<std::is_same_v<T, float> ? 0 : 1>(std::pair{forFloat, forDouble});
    }

    template <typename To, typename From>
    static Dense<To> convert(From&& matrix) {
        if constexpr (std::is_same_v<std::decay_t<From>, Dense<To>>) {
            return std::forward<From>(matrix);
        } else {
            Dense<To> converted{matrix.rows, matrix.columns};
            std::ranges::copy(matrix.values, converted.values.begin());
            return converted;
        }
    }

    static Dense<T> product(const Dense<T>& first, const auto& second, Second how) {
        const bool transposed = how == Second::Transposed;
        Dense<T> result{first.rows, transposed ? second.rows : second.columns};
        const auto inner = static_cast<int>(first.columns);
        const auto width = static_cast<int>(result.columns);
        if (result.values.empty() || inner == 0) return result;
        pick(cblas_sgemm, cblas_dgemm)(CblasRowMajor, CblasNoTrans, transposed ? CblasTrans : CblasNoTrans,
                                       static_cast<int>(first.rows), width, inner, 1, first.values.data(), inner,
                                       second.values.data(), static_cast<int>(second.columns), 0, result.values.data(),
                                       width);
        return result;
    }

    static void forEachBlock(const RowsView& rows, const auto& work) {
        if constexpr (std::is_same_v<T, float>) {
            work(rows.values.data(), 0, static_cast<int>(rows.columns), static_cast<int>(rows.columns));
        } else {
            Dense<T> block{rows.rows, kBlockColumns};
            for (std::size_t first = 0; first < rows.columns; first += kBlockColumns) {
                const std::size_t width = std::min(kBlockColumns, rows.columns - first);
                for (std::size_t row = 0; row < rows.rows; ++row)
                    std::copy_n(&rows[row][first], width, block[row].begin());
                work(block.values.data(), first, static_cast<int>(width), kBlockColumns);
            }
        }
    }
};

} // namespace

Eigensystem Eigensystem::fromAscending(std::vector<double> values, Dense<double> vectors) {
    std::ranges::reverse(values);
    for (std::size_t row = 0; row < vectors.rows / 2; ++row)
        std::ranges::swap_ranges(vectors[row], vectors[vectors.rows - 1 - row]);
    return {std::move(values), std::move(vectors)};
}

template <typename T>
std::unique_ptr<LinearAlgebra> makeCpuAlgebra() {
    return std::make_unique<CpuAlgebra<T>>();
}

template std::unique_ptr<LinearAlgebra> makeCpuAlgebra<float>();
template std::unique_ptr<LinearAlgebra> makeCpuAlgebra<double>();

} // namespace kiloloop
