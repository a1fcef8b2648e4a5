#include "mvm/cpu/row_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mvm/cpu/row_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kiloloop::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

/// Longer rows are summed in runs, which keeps the rounding error from growing with their length.
constexpr std::size_t kMaxRun = 32768;

HWY_INLINE Vector loadFloats(const float* values) {
    return hn::LoadU(Floats{}, values);
}

HWY_INLINE Vector loadFloats(const Half* values) {
    const hn::Rebind<hwy::float16_t, Floats> halves;
    return hn::PromoteTo(Floats{}, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(values)));
}

template <std::size_t Rows, typename T>
HWY_INLINE void addRun(const T* first, std::size_t stride, std::span<const float> run, float* sums) {
    const Floats floats;
    const std::size_t lanes = hn::Lanes(floats);
    Vector partial[Rows];
    for (Vector& each : partial) each = hn::Zero(floats);
    const auto step = [&](std::size_t column, Vector values) HWY_ATTR {
#pragma GCC unroll 8
        for (std::size_t row = 0; row < Rows; ++row) {
            partial[row] = hn::MulAdd(loadFloats(first + row * stride + column), values, partial[row]);
        }
    };
    std::size_t column = 0;
    for (; column + lanes <= run.size(); column += lanes) step(column, loadFloats(&run[column]));
    if (column < run.size()) {
        step(column, hn::IfThenElseZero(hn::FirstN(floats, run.size() - column), loadFloats(&run[column])));
    }
#pragma GCC unroll 8
    for (std::size_t row = 0; row < Rows; ++row) sums[row] += hn::GetLane(hn::SumOfLanes(floats, partial[row]));
}

template <std::size_t Rows, typename T>
HWY_INLINE void multiplyGroup(const RowWork& work, std::size_t row) {
    std::fill_n(&work.sums[row], Rows, 0);
    for (std::size_t column = 0; column < work.vector.size(); column += kMaxRun) {
        addRun<Rows>(work.matrix->row<T>(work.firstRow + row) + work.firstColumn + column, work.matrix->stride(),
                     work.vector.subspan(column, std::min(kMaxRun, work.vector.size() - column)), &work.sums[row]);
    }
}

template <typename T>
void multiplyGroups(const RowWork& work) {
    const std::size_t groups = work.sums.size() / kRowsTogether;
    for (std::size_t group = 0; group < groups; ++group) {
        multiplyGroup<kRowsTogether, T>(work, (work.backwards ? groups - 1 - group : group) * kRowsTogether);
    }
    for (std::size_t row = groups * kRowsTogether; row < work.sums.size(); ++row) multiplyGroup<1, T>(work, row);
}

void multiplyRows(const RowWork& work) {
    if (work.matrix->precision() == Precision::F32) return multiplyGroups<float>(work);
    multiplyGroups<Half>(work);
}

const char* targetName() {
    return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

} // namespace kiloloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kiloloop {

HWY_EXPORT(multiplyRows);
HWY_EXPORT(targetName);

void multiplyRows(const RowWork& work) noexcept {
    HWY_DYNAMIC_DISPATCH(multiplyRows)(work);
}

void multiply(const Matrix& matrix, const float* vector, std::span<float> product) noexcept {
    multiplyRows({.matrix = &matrix, .vector = {vector, matrix.columns()}, .sums = product});
    for (std::size_t row = 0; row < product.size(); ++row) product[row] *= matrix.rowScales()[row];
}

std::string_view vectorInstructions() {
    return HWY_DYNAMIC_DISPATCH(targetName)();
}

} // namespace kiloloop
#endif
