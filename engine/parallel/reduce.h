#pragma once

#include "parallel/for_each.h"
#include "parallel/slot.h"

namespace kiloloop::parallel {
inline namespace KILOLOOP_COMPILED_FOR {

/// Combines a range that is not empty, in order, on this thread. Halving keeps a float sum's error small, and the four
/// quarters of a short run are independent chains for the processor to overlap.
template <typename T, typename Transform, typename Combine>
T foldInOrder(Range range, const Transform& transform, const Combine& combine) {
    constexpr Index kMaxRun = 1024;
    if (range.size() > kMaxRun) {
        const T left = foldInOrder<T>(range.part(0, 2), transform, combine);
        return combine(left, foldInOrder<T>(range.part(1, 2), transform, combine));
    }
    T first = transform(range.begin);
    Index next = range.begin + 1;
    if (const Index quarter = range.size() / 4; quarter > 0) {
        T second = transform(range.begin + quarter);
        T third = transform(range.begin + 2 * quarter);
        T fourth = transform(range.begin + 3 * quarter);
        for (; next < range.begin + quarter; ++next) {
            first = combine(first, transform(next));
            second = combine(second, transform(next + quarter));
            third = combine(third, transform(next + 2 * quarter));
            fourth = combine(fourth, transform(next + 3 * quarter));
        }
        first = combine(combine(first, second), combine(third, fourth));
        next += 3 * quarter;
    }
    for (; next < range.end; ++next) first = combine(first, transform(next));
    return first;
}

/// Combines `transform(index)` over the range into `*result`, which lies in the executor's memory and is left alone
/// if the range is empty. `combine` must be associative; it need not commute, nor have an identity.
template <typename T, typename Transform, typename Combine>
void reduceInto(Executor& executor, Range range, T* result, const Transform& transform, const Combine& combine,
                Previous previous = Previous::Replace) {
    if (range.size() == 0) return;
    if (executor.gpu() != nullptr) return gpu::reduce(executor, range, result, transform, combine, previous);
    auto* partials = static_cast<Slot<T>*>(executor.scratch(executor.threads() * sizeof(Slot<T>)));
    const unsigned used = executor.share(range.size(), [&](unsigned part, unsigned parts) {
        partials[part] = Slot<T>(foldInOrder<T>(range.part(part, parts), transform, combine));
    });
    const T total = foldInOrder<T>({0, used}, [&](Index part) { return *partials[part]; }, combine);
    *result = previous == Previous::Fold ? combine(*result, total) : total;
}

/// The same, into a value on the host. It waits for the GPU.
template <typename T, typename Transform, typename Combine>
void reduce(Executor& executor, Range range, T& result, const Transform& transform, const Combine& combine,
            Previous previous = Previous::Replace) {
    if (executor.gpu() == nullptr) return reduceInto(executor, range, &result, transform, combine, previous);
    if (range.size() == 0) return;
    auto* shared = static_cast<T*>(executor.sharedScratch(sizeof(T)));
    *shared = result;
    reduceInto(executor, range, shared, transform, combine, previous);
    executor.finish();
    result = *shared;
}

/// Over `transform(index, component)`: every index of component 0, then of component 1, and so on.
template <typename T, typename Transform, typename Combine>
void reduceInto(Executor& executor, Range range, Index components, T* result, const Transform& transform,
                const Combine& combine, Previous previous = Previous::Replace) {
    reduceInto(executor, {0, range.size() * components}, result, Flattened<Transform>{range, 0, transform}, combine,
               previous);
}

template <typename T, typename Transform, typename Combine>
void reduce(Executor& executor, Range range, Index components, T& result, const Transform& transform,
            const Combine& combine, Previous previous = Previous::Replace) {
    reduce(executor, {0, range.size() * components}, result, Flattened<Transform>{range, 0, transform}, combine,
           previous);
}

} // namespace KILOLOOP_COMPILED_FOR
} // namespace kiloloop::parallel
