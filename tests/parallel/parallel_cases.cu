#include "parallel_cases.h"

#include "parallel/mat_vec.h"

#include <cmath>

namespace kiloloop::test {
namespace {

struct Join {
    KILOLOOP_ANYWHERE Stretch operator()(const Stretch& a, const Stretch& b) const {
        return {a.first, b.last, a.whole && b.whole && a.last + 1 == b.first};
    }
};

/// Memory on the executor that starts as `values` and can be read back.
template <typename T>
class Mirrored {
public:
    Mirrored(Executor& executor, std::vector<T> values)
        : m_executor(executor), m_values(std::move(values)), m_there(executor.uploaded<T>(m_values)) {}

    T* get() const { return m_there.get(); }
    std::vector<T> read() {
        m_executor.copy(m_values.data(), get(), m_values.size());
        m_executor.finish();
        return m_values;
    }

private:
    Executor& m_executor;
    std::vector<T> m_values;
    std::shared_ptr<T> m_there;
};

} // namespace

std::vector<int> visitsOfForEach(Executor& executor, Range range, Index components) {
    Mirrored<int> visits{executor, std::vector<int>(range.size() * components + 2)};
    int* counts = visits.get() + 1;
    const auto visit = [=]
        KILOLOOP_ANYWHERE(Index i, Index component) { ++counts[i - range.begin + component * range.size()]; };
    if (components == 1)
        parallel::forEach(executor, range, [=] KILOLOOP_ANYWHERE(Index i) { ++counts[i - range.begin]; });
    if (components != 1) parallel::forEach(executor, range, components, visit);
    return visits.read();
}

std::vector<int> visitsOfForEach2d(Executor& executor, Range xs, Range ys, Index components) {
    Mirrored<int> visits{executor, std::vector<int>(xs.size() * ys.size() * components + 2)};
    int* counts = visits.get() + 1;
    parallel::forEach2d(executor, xs, ys, components, [=] KILOLOOP_ANYWHERE(Index x, Index y, Index component) {
        ++counts[x - xs.begin + xs.size() * (y - ys.begin + ys.size() * component)];
    });
    return visits.read();
}

Index sparseVisits(Executor& executor, Range range) {
    Mirrored<int> visits{executor, std::vector<int>((range.end >> 20) + 1)};
    int* counts = visits.get();
    parallel::forEach(executor, range, [=] KILOLOOP_ANYWHERE(Index i) {
        if (i % (1 << 20) == 0) ++counts[i >> 20];
    });
    Index total = 0;
    for (const int count : visits.read()) total += count;
    return total;
}

Stretch joinIndices(Executor& executor, Range range, Stretch before, bool fold) {
    parallel::reduce(
        executor, range, before, [] KILOLOOP_ANYWHERE(Index i) { return Stretch{i, i, true}; }, Join{},
        fold ? parallel::Previous::Fold : parallel::Previous::Replace);
    return before;
}

Stretch joinComponents(Executor& executor, Range range, Index components) {
    Stretch result{0, 0, false};
    const auto place = [=] KILOLOOP_ANYWHERE(Index i, Index component) {
        return Stretch{i + component * range.size(), i + component * range.size(), true};
    };
    parallel::reduce(executor, range, components, result, place, Join{});
    return result;
}

std::vector<Stretch> joinRows(Executor& executor, Range rows, Range columns) {
    Mirrored<Stretch> results{executor, std::vector<Stretch>(rows.size(), {0, 0, false})};
    Stretch* out = results.get();
    parallel::matVec<Stretch>(
        executor, rows, columns,
        [] KILOLOOP_ANYWHERE(Index row, Index column) { return Stretch{row + column, row + column, true}; }, Join{},
        [=] KILOLOOP_ANYWHERE(Index row, Stretch joined) { out[row - rows.begin] = joined; });
    return results.read();
}

std::vector<int> minPlusDistances(Executor& executor, int nodes) {
    std::vector<int> start(nodes, 1 << 20);
    start[0] = 0;
    Mirrored<int> even{executor, start};
    Mirrored<int> odd{executor, start};
    for (int round = 0; round < 2 * nodes; ++round) {
        const int* from = (round % 2 == 0 ? even : odd).get();
        int* to = (round % 2 == 0 ? odd : even).get();
        parallel::matVec<int>(
            executor, {0, nodes}, {0, nodes},
            [=] KILOLOOP_ANYWHERE(Index i, Index j) { return static_cast<int>((i - j) * (i - j)) + from[j]; },
            [] KILOLOOP_ANYWHERE(int a, int b) { return a < b ? a : b; },
            [=] KILOLOOP_ANYWHERE(Index i, int distance) { to[i] = distance; });
    }
    return even.read();
}

double largestEigenvalue(Executor& executor, Index size) {
    Mirrored<double> memory{executor, std::vector<double>(2 * size + 1, 1)};
    double* vector = memory.get();
    double* product = vector + size;
    double* squares = product + size;
    for (int round = 0; round < 20; ++round) {
        parallel::matVec<double>(
            executor, {0, size}, {0, size},
            [=] KILOLOOP_ANYWHERE(Index i, Index j) { return static_cast<double>((i < j ? i : j) + 1) * vector[j]; },
            parallel::Sum{}, [=] KILOLOOP_ANYWHERE(Index i, double sum) { product[i] = sum; });
        parallel::reduceInto(
            executor, {0, size}, squares, [=] KILOLOOP_ANYWHERE(Index i) { return product[i] * product[i]; },
            parallel::Sum{});
        parallel::forEach(executor, {0, size},
                          [=] KILOLOOP_ANYWHERE(Index i) { vector[i] = product[i] / std::sqrt(*squares); });
    }
    return std::sqrt(memory.read().back());
}

// The example of docs/parallel.md, which the build extracts from that page.
#include "parallel_example.inc"

} // namespace kiloloop::test
