#pragma once

#include "math/pixel.h"
#include "mvm/resident/doorbell.cuh"

/// Each block pulls its own columns of a frame over the bus, so no block waits for another's pixels.
namespace kiloloop::resident {

__device__ inline void pullCalibrated(const Launch& launch, float* vector) {
    const BlockRange columns{launch.plan.matrix.columns, launch.plan.matrix.columnsPerBlock};
    for (int i = threadIdx.x; i < columns.count; i += kThreads)
        vector[i] = loadFresh(launch.calibrated + columns.first + i);
}

/// Reads the camera's own pixels from the stream, and calibrates them. Returns this thread's share of their light.
__device__ inline double pullPixels(const Launch& launch, const Doorbell& doorbell, float* vector) {
    const BlockRange columns{launch.plan.matrix.columns, launch.plan.matrix.columnsPerBlock};
    const std::byte* frame = launch.slices + (doorbell.signal.ticket & kPlaceMask) * launch.sliceBytes;
    const PixelScale scale{scaleFor(launch.alpha, doorbell.factor())};
    double light = 0;
    for (int i = threadIdx.x; i < columns.count; i += kThreads) {
        const int column = columns.first + i;
        const float dark = __ldg(launch.dark + column);
        const float weight = __ldg(launch.weight + column);
        const float reference = __ldg(launch.reference + column);
        const float lit = visitPixelType(launch.type, [&](auto type) {
            return lightIn(loadFresh(reinterpret_cast<const decltype(type)*>(frame) + column), dark, weight);
        });
        light += lit;
        vector[i] = calibrated(lit, scale, reference);
    }
    return light;
}

} // namespace kiloloop::resident
