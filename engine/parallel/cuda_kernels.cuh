#pragma once

#include "device/cuda_check.h"
#include "parallel/executor.h"
#include "parallel/slot.h"

#include <cub/warp/warp_reduce.cuh>

#include <algorithm>
#include <bit>

/// The GPU's side of forEach, reduce and matVec. CUB's device-wide reduction needs an identity and an operator that
/// commutes, so only its warp reduction, which keeps the order, is used.
namespace kiloloop::parallel::gpu {

constexpr int kLanes = 32;
constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kLanes;
/// Several items for each thread keep enough loads in flight to fill the memory bus.
constexpr Index kForEachTile = 4 * kThreads;
constexpr int kMaxItemsPerLane = 16;
constexpr Index kMaxBlocks = 1 << 30;

template <auto Kernel, typename... Arguments>
void launch(Executor& executor, Index blocks, const Arguments&... arguments) {
    static_cast<void>(kRegistered<Kernel>);
    executor.gpu()->makeCurrent();
    const void* pointers[] = {&arguments...};
    check(cudaLaunchKernel(reinterpret_cast<const void*>(Kernel), static_cast<unsigned>(std::min(blocks, kMaxBlocks)),
                           kThreads, const_cast<void**>(pointers), 0, executor.queue().get()),
          "launching a kernel");
}

template <typename Body>
__global__ void __launch_bounds__(kThreads) forEachKernel(Range range, Body body) {
    for (Index tile = blockIdx.x * kForEachTile; tile < range.size(); tile += gridDim.x * kForEachTile) {
        const Index first = range.begin + tile + threadIdx.x;
        if (range.size() - tile >= kForEachTile) {
#pragma unroll
            for (Index offset = 0; offset < kForEachTile; offset += kThreads) body(first + offset);
        } else {
            for (Index index = first; index < range.end; index += kThreads) body(index);
        }
    }
}

template <typename Body>
void forEach(Executor& executor, Range range, const Body& body) {
    launch<forEachKernel<Body>>(executor, divideUp(range.size(), kForEachTile), range, body);
}

/// Combines the values of the first `lanes` lanes into lane 0's.
template <typename T, typename Combine>
__device__ Slot<T> foldLanes(const Slot<T>& mine, int lanes, const Combine& combine) {
    using WarpReduce = cub::WarpReduce<Slot<T>>;
    __shared__ typename WarpReduce::TempStorage storage[kWarps];
    const auto combineSlots = [&](const Slot<T>& a, const Slot<T>& b) { return Slot<T>(combine(*a, *b)); };
    return WarpReduce{storage[threadIdx.x / kLanes]}.Reduce(mine, combineSlots, lanes);
}

/// A warp combines a range that is not empty, in order, into lane 0. For the sake of the loads, the lanes first take
/// items side by side; through shared memory each then takes a run of consecutive ones.
template <typename T, typename Transform, typename Combine>
__device__ Slot<T> foldByWarp(Range range, const Transform& transform, const Combine& combine) {
    constexpr int kRun = std::bit_floor(std::clamp<unsigned>(64 / sizeof(T), 1, +kMaxItemsPerLane));
    constexpr int kTile = kRun * kLanes;
    // A gap after each run keeps the lanes on different banks.
    constexpr int kGap = kRun > 1 ? 1 : 0;
    __shared__ Slot<T> ofWarps[kWarps][(kRun + kGap) * kLanes];
    const auto staged = [&](unsigned item) -> Slot<T>& {
        return ofWarps[threadIdx.x / kLanes][item + item / kRun * kGap];
    };
    const int lane = threadIdx.x % kLanes;
    Slot<T> total;
    const auto foldTile = [&](Index first, int items) {
        Slot<T> mine[kRun];
#pragma unroll
        for (int i = 0; i < kRun; ++i) {
            if (i * kLanes + lane < items) mine[i] = Slot<T>{transform(first + lane + i * kLanes)};
        }
#pragma unroll
        for (int i = 0; i < kRun; ++i) {
            if (i * kLanes + lane < items) staged(i * kLanes + lane) = mine[i];
        }
        __syncwarp();
        // An idle lane repeats the last item, so that `combine` only ever sees real values.
        T value = *staged(min(lane * kRun, items - 1));
#pragma unroll
        for (int i = 1; i < kRun; ++i) {
            if (lane * kRun + i < items) value = combine(value, *staged(lane * kRun + i));
        }
        __syncwarp();
        const Slot<T> ofTile = foldLanes(Slot<T>{value}, divideUp(items, kRun), combine);
        if (lane == 0) total = first == range.begin ? ofTile : Slot<T>{combine(*total, *ofTile)};
    };
    Index next = range.begin;
    for (; range.end - next >= kTile; next += kTile) foldTile(next, kTile);
    if (next < range.end) foldTile(next, static_cast<int>(range.end - next));
    return total;
}

/// A block does the same, into thread 0.
template <typename T, typename Transform, typename Combine>
__device__ Slot<T> foldByBlock(Range range, const Transform& transform, const Combine& combine) {
    __shared__ Slot<T> partials[kWarps];
    const int warp = threadIdx.x / kLanes;
    const Index each = roundUp<Index>(divideUp<Index>(range.size(), kWarps), kMaxItemsPerLane * kLanes);
    if (const Index first = warp * each; first < range.size()) {
        const Range mine{range.begin + first, range.begin + std::min(first + each, range.size())};
        const Slot<T> partial = foldByWarp<T>(mine, transform, combine);
        if (threadIdx.x % kLanes == 0) partials[warp] = partial;
    }
    __syncthreads();
    Slot<T> total = partials[0];
    for (int other = 1; threadIdx.x == 0 && other * each < range.size(); ++other) {
        total = Slot<T>(combine(*total, *partials[other]));
    }
    __syncthreads();
    return total;
}

/// Block b reduces the b-th run of `each` items into `results[b]`.
template <typename T, typename Transform, typename Combine>
__global__ void __launch_bounds__(kThreads)
    reduceKernel(Range range, Index each, T* results, Transform transform, Combine combine, Previous previous) {
    const Index first = blockIdx.x * each;
    const Slot<T> total =
        foldByBlock<T>({range.begin + first, range.begin + std::min(first + each, range.size())}, transform, combine);
    if (threadIdx.x != 0) return;
    results[blockIdx.x] = previous == Previous::Fold ? combine(results[blockIdx.x], *total) : *total;
}

template <typename T>
struct Load {
    const T* values;
    __device__ T operator()(Index index) const { return values[index]; }
};

template <typename T, typename Transform, typename Combine>
void reduce(Executor& executor, Range range, T* result, const Transform& transform, const Combine& combine,
            Previous previous) {
    constexpr Index kMaxPartials = 8192;
    constexpr Index kMinRun = 8192;
    constexpr auto kFirst = reduceKernel<T, Transform, Combine>;
    const Index each = roundUp(divideUp(range.size(), kMaxPartials), kMinRun);
    const Index blocks = divideUp(range.size(), each);
    if (blocks == 1) return launch<kFirst>(executor, 1, range, each, result, transform, combine, previous);
    auto* partials = static_cast<T*>(executor.scratch(kMaxPartials * sizeof(T)));
    launch<kFirst>(executor, blocks, range, each, partials, transform, combine, Previous::Replace);
    launch<reduceKernel<T, Load<T>, Combine>>(executor, 1, Range{0, blocks}, blocks, result, Load<T>{partials}, combine,
                                              previous);
}

/// A block takes a long row, and a warp a short one.
template <bool ByBlock, typename T, typename Entry, typename Combine, typename Store>
__global__ void __launch_bounds__(kThreads)
    matVecKernel(Range rows, Range columns, Entry entry, Combine combine, Store store) {
    constexpr int kWidth = ByBlock ? kThreads : kLanes;
    constexpr Index kRowsAtOnce = kThreads / kWidth;
    for (Index at = blockIdx.x * kRowsAtOnce + threadIdx.x / kWidth; at < rows.size(); at += gridDim.x * kRowsAtOnce) {
        const Index row = rows.begin + at;
        const auto ofRow = [&](Index column) { return entry(row, column); };
        const Slot<T> total =
            ByBlock ? foldByBlock<T>(columns, ofRow, combine) : foldByWarp<T>(columns, ofRow, combine);
        if (threadIdx.x % kWidth == 0) store(row, *total);
    }
}

template <typename T, typename Entry, typename Combine, typename Store>
void matVec(Executor& executor, Slot<T> /*type*/, Range rows, Range columns, const Entry& entry, const Combine& combine,
            const Store& store) {
    constexpr Index kLongRow = 4096;
    if (columns.size() >= kLongRow) {
        launch<matVecKernel<true, T, Entry, Combine, Store>>(executor, rows.size(), rows, columns, entry, combine,
                                                             store);
    } else {
        launch<matVecKernel<false, T, Entry, Combine, Store>>(executor, divideUp<Index>(rows.size(), kWarps), rows,
                                                              columns, entry, combine, store);
    }
}

} // namespace kiloloop::parallel::gpu
