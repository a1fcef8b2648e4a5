#pragma once

#include "parallel/reduce.h"

namespace kiloloop::parallel {
inline namespace KILOLOOP_COMPILED_FOR {

/// For each row, combines `entry(row, column)` over the columns, in order, and calls `store(row, value)`. An entry is
/// the matrix's element already applied to the vector's, so neither need exist in memory. With no columns, nothing is
/// stored. T is the type of an entry.
template <typename T, typename Entry, typename Combine, typename Store>
void matVec(Executor& executor, Range rows, Range columns, const Entry& entry, const Combine& combine,
            const Store& store) {
    if (rows.size() == 0 || columns.size() == 0) return;
    if (executor.gpu() != nullptr) return gpu::matVec(executor, Slot<T>{}, rows, columns, entry, combine, store);
    executor.share(rows.size() * columns.size(), [&](unsigned part, unsigned parts) {
        const Range mine = rows.part(part, parts);
        for (Index row = mine.begin; row < mine.end; ++row) {
            store(row, foldInOrder<T>(columns, [&](Index column) { return entry(row, column); }, combine));
        }
    });
}

} // namespace KILOLOOP_COMPILED_FOR
} // namespace kiloloop::parallel
