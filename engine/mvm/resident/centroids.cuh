#pragma once

#include "math/pixel.h"
#include "mvm/resident/doorbell.cuh"

/// A window's lines are short, and blocks would share the host's cache lines. So the blocks first bring a band over the
/// bus together, in whole lines, and each then finds the centroids of its own columns from the copy.
namespace kiloloop::resident {

/// Lanes that share a subaperture, each taking a column of its window.
constexpr int kWindowLanes = 8;

/// What one thread has pulled.
struct PulledPixels {
    double light = 0;
    float peak = 0;
};

/// Calibrates this thread's share of a band into the device's copy of the frame.
template <typename Pixel>
__device__ PulledPixels pullBand(const Launch& launch, const Pixel* pixels, unsigned band) {
    constexpr int kPerChunk = kPixelChunkBytes / sizeof(Pixel);
    struct alignas(kPixelChunkBytes) Chunk {
        Pixel pixels[kPerChunk];
    };
    const auto count = static_cast<std::ptrdiff_t>(launch.centroiding.bandPixels);
    const std::size_t first = band * launch.centroiding.bandPixels;
    // A warp's chunks begin on a cache line, wherever the band does.
    const auto before =
        static_cast<int>(reinterpret_cast<std::uintptr_t>(pixels) % sizeof(Chunk[kLanes]) / sizeof(Pixel));
    const int producers = launch.plan.matrix.producers;
    const int warp = static_cast<int>(threadIdx.x / kLanes * producers + blockIdx.x);
    PulledPixels pulled;
    for (std::ptrdiff_t at = (warp * kLanes + static_cast<int>(threadIdx.x % kLanes)) * kPerChunk - before; at < count;
         at += producers * kThreads * kPerChunk) {
        if (at + kPerChunk <= 0) continue;
        const Chunk chunk = loadFresh(reinterpret_cast<const Chunk*>(pixels + at));
        float dark[kPerChunk];
        float weight[kPerChunk];
#pragma unroll
        for (int i = 0; i < kPerChunk; ++i) {
            const bool inside = at + i >= 0 && at + i < count;
            dark[i] = inside ? __ldg(launch.dark + first + at + i) : 0;
            weight[i] = inside ? __ldg(launch.weight + first + at + i) : 0;
        }
#pragma unroll
        for (int i = 0; i < kPerChunk; ++i) {
            const float light = lightIn(chunk.pixels[i], dark[i], weight[i]);
            if (at + i >= 0 && at + i < count) launch.centroiding.frame[first + at + i] = light;
            pulled = {pulled.light + light, fmaxf(pulled.peak, fabsf(light))};
        }
    }
    return pulled;
}

/// This lane's columns of a window.
__device__ inline Moments sumColumns(const Centroiding& centroiding, const SpotTerms& spot) {
    constexpr int kLinesAtOnce = 8;
    Moments sum;
    for (int x = threadIdx.x % kWindowLanes; x < centroiding.window; x += kWindowLanes) {
        for (int top = 0; top < centroiding.window; top += kLinesAtOnce) {
            const float* first = centroiding.frame + spot.corner + top * centroiding.frameWidth + x;
            float pixels[kLinesAtOnce];
#pragma unroll
            for (int y = 0; y < kLinesAtOnce; ++y)
                pixels[y] = top + y < centroiding.window ? loadFresh(first + y * centroiding.frameWidth)
                                                         : centroiding.threshold;
#pragma unroll
            for (int y = 0; y < kLinesAtOnce; ++y)
                sum = sum + Moments::ofPixel(pixels[y], centroiding.threshold, static_cast<float>(x) - spot.centreX,
                                             static_cast<float>(top + y) - spot.centreY);
        }
    }
    return sum;
}

/// Puts the slopes of this block's columns in `vector`, and counts its subapertures that are lit.
__device__ inline unsigned findSlopes(const Launch& launch, BandColumns band, float* vector) {
    const int width = launch.plan.matrix.columnsPerBlock;
    const BlockRange columns{band.count, width};
    unsigned lit = 0;
    for (int first = 0; first < width; first += 2 * kThreads / kWindowLanes) {
        const int column = first + 2 * static_cast<int>(threadIdx.x / kWindowLanes);
        SpotTerms spot;
        Moments sum;
        if (column < columns.count) {
            spot = launch.centroiding.spots[(band.first + columns.first + column) / 2];
            sum = sumColumns(launch.centroiding, spot);
        }
        for (int distance = 1; distance < kWindowLanes; distance *= 2) {
            const auto other = [&](float value) { return __shfl_xor_sync(kAllLanes, value, distance); };
            sum = sum + Moments{other(sum.light), other(sum.x), other(sum.y)};
        }
        const bool writes = threadIdx.x % kWindowLanes == 0 && column < width;
        if (writes) {
            vector[column] = spot.x.slope(sum.x / sum.light, sum.light);
            vector[column + 1] = spot.y.slope(sum.y / sum.light, sum.light);
        }
        lit += __syncthreads_count(writes && sum.light != 0);
    }
    return lit;
}

/// From a band's pixels in the stream to this block's slopes, which the host is sent too. False as for `gatherRows`.
__device__ inline bool pullSpots(const Launch& launch, unsigned band, BandColumns bandColumns, Exchange exchange,
                                 float* vector) {
    // Magnitudes are in the order of their bits.
    __shared__ unsigned peaks[kThreads / kLanes];
    if (blockIdx.x >= launch.plan.matrix.producers) return true;
    const std::byte* pixels = launch.slices + (exchange.ticket & kPlaceMask) * launch.sliceBytes;
    PulledPixels pulled = visitPixelType(launch.type, [&](auto type) {
        return pullBand(launch, reinterpret_cast<const decltype(type)*>(pixels), band);
    });
    for (int distance = 1; distance < kLanes; distance *= 2)
        pulled.peak = fmaxf(pulled.peak, __shfl_xor_sync(kAllLanes, pulled.peak, distance));
    if (threadIdx.x % kLanes == 0) peaks[threadIdx.x / kLanes] = __float_as_uint(pulled.peak);
    // Every producer has written its pixels by the time that it has added its light to the total.
    __threadfence();
    if (!totalLight(launch, exchange, pulled.light)) return false;

    const unsigned lit = findSlopes(launch, bandColumns, vector);
    const BlockRange columns{bandColumns.count, launch.plan.matrix.columnsPerBlock};
    for (int i = threadIdx.x; i < columns.count; i += kThreads)
        storeFresh(launch.centroiding.slopes + columns.first + i, vector[i]);
    if (threadIdx.x != kThreads - 1) return true;
    unsigned peak = 0;
    for (const unsigned each : peaks) peak = max(peak, each);
    storeFresh(launch.centroiding.reports + blockIdx.x,
               SpotReport{static_cast<float>(pulled.light), __uint_as_float(peak), lit, columns.count / 2 - lit});
    return true;
}

} // namespace kiloloop::resident
