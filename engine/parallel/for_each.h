#pragma once

#include "parallel/target.h"

namespace kiloloop::parallel {
inline namespace KILOLOOP_COMPILED_FOR {

/// Reads a number that the running kernel never writes. Told so, a GPU can have several such reads under way.
template <typename T>
KILOLOOP_ANYWHERE T readOnly(const T& value) {
#ifdef __CUDA_ARCH__
    return __ldg(&value);
#else
    return value;
#endif
}

/// Calls `body(index)` for every index, in any order.
template <typename Body>
void forEach(Executor& executor, Range range, const Body& body) {
    if (range.size() == 0) return;
    if (executor.gpu() != nullptr) return gpu::forEach(executor, range, body);
    executor.share(range.size(), [&](unsigned part, unsigned parts) {
        const Range mine = range.part(part, parts);
        const Body local = body; // The compiler then knows that no store changes its captures.
        for (Index index = mine.begin; index < mine.end; ++index) local(index);
    });
}

/// Gives a body of two indices one, along which the first varies fastest.
template <typename Body>
struct Flattened {
    Range inner;
    Index outerBegin;
    Body body;

    KILOLOOP_ANYWHERE auto operator()(Index flat) const {
        return body(inner.begin + flat % inner.size(), outerBegin + flat / inner.size());
    }
};

/// Calls `body(x, y)` for every point of a rectangle.
template <typename Body>
void forEach2d(Executor& executor, Range xs, Range ys, const Body& body) {
    const Range all{0, xs.size() * ys.size()};
    if (all.size() == 0) return;
    if (executor.gpu() != nullptr) return gpu::forEach(executor, all, Flattened<Body>{xs, ys.begin, body});
    executor.share(all.size(), [&](unsigned part, unsigned parts) {
        const Range mine = all.part(part, parts);
        const Body local = body;
        for (Index row = mine.begin / xs.size(); row * xs.size() < mine.end; ++row) {
            const Index end = std::min(mine.end - row * xs.size(), xs.size());
            for (Index x = std::max<Index>(mine.begin - row * xs.size(), 0); x < end; ++x) {
                local(xs.begin + x, ys.begin + row);
            }
        }
    });
}

/// Calls `body(index, component)` for every index and each component below `components`.
template <typename Body>
void forEach(Executor& executor, Range range, Index components, const Body& body) {
    forEach2d(executor, range, {0, components}, body);
}

/// Gives a body of a point and a component two indices, the second of which runs through both y and component.
template <typename Body>
struct Layered {
    Range ys;
    Body body;

    KILOLOOP_ANYWHERE void operator()(Index x, Index row) const {
        body(x, ys.begin + row % ys.size(), row / ys.size());
    }
};

/// Calls `body(x, y, component)`.
template <typename Body>
void forEach2d(Executor& executor, Range xs, Range ys, Index components, const Body& body) {
    forEach2d(executor, xs, {0, ys.size() * components}, Layered<Body>{ys, body});
}

} // namespace KILOLOOP_COMPILED_FOR
} // namespace kiloloop::parallel
