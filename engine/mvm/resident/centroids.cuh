#pragma once

#include "math/pixel.h"
#include "mvm/reconstructor.h"
#include "mvm/resident/doorbell.cuh"

/// A window's lines are short, and blocks would share the host's cache lines. So the blocks first bring a band over the
/// bus together, in whole lines, and each then finds the centroids of its own columns from the copy. Like a partial
/// sum, each pixel of the copy has a tag in its last bit, so a block waits only for the pixels that it needs.
namespace kiloloop::resident {

/// Lanes that share a subaperture, each taking a column of its window.
constexpr int kWindowLanes = 8;

/// The tag that each band's pixels were last given. It flips each time that band comes, which need not be once a frame.
__device__ inline std::uint32_t& bandTags(unsigned band) {
    __shared__ std::uint32_t words[kMaxBands / 32];
    return words[band / 32];
}

/// Before `joinGrid`. The pixels stay, since a frame may have been begun by an earlier launch.
__device__ inline void clearPixelTags(const Launch& launch) {
    if (threadIdx.x < kMaxBands / 32) bandTags(32 * threadIdx.x) = 0;
    float* frame = launch.centroiding.frame;
    const std::size_t count = launch.centroiding.bandPixels * launch.bands;
    for (std::size_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads)
        frame[i] = __uint_as_float(tagged(frame[i], 0));
}

/// The band in hand, in the device's copy of the frame.
struct BandPixels {
    int first;
    std::uint32_t tag;
};

/// What one thread has pulled.
struct PulledPixels {
    float light = 0;
    float peak = 0;
};

/// Calibrates this thread's share of a band into the device's copy of the frame.
template <typename Pixel>
__device__ PulledPixels pullBand(const Launch& launch, const Pixel* pixels, BandPixels band) {
    constexpr int kPerChunk = kPixelChunkBytes / sizeof(Pixel);
    struct alignas(kPixelChunkBytes) Chunk {
        Pixel pixels[kPerChunk];
    };
    const auto count = static_cast<int>(launch.centroiding.bandPixels);
    const int first = band.first;
    // A warp's chunks begin on a cache line, wherever the band does.
    const auto before =
        static_cast<int>(reinterpret_cast<std::uintptr_t>(pixels) % sizeof(Chunk[kLanes]) / sizeof(Pixel));
    const int producers = launch.plan.matrix.producers;
    const int warp = static_cast<int>(threadIdx.x / kLanes * producers + blockIdx.x);
    PulledPixels pulled;
    for (int at = (warp * kLanes + static_cast<int>(threadIdx.x % kLanes)) * kPerChunk - before; at < count;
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
            if (at + i >= 0 && at + i < count)
                storeFresh(launch.centroiding.frame + first + at + i, __uint_as_float(tagged(light, band.tag)));
            pulled = {pulled.light + light, fmaxf(pulled.peak, fabsf(light))};
        }
    }
    return pulled;
}

/// Adds this lane's columns of a window to `sum`, once they have come.
__device__ inline bool sumColumns(const Launch& launch, const SpotTerms* spot, BandPixels band, Exchange exchange,
                                  Moments& sum) {
    constexpr int kLinesAtOnce = 8;
    const Centroiding& centroiding = launch.centroiding;
    const auto width = static_cast<int>(centroiding.frameWidth);
    const int corner = __ldg(&spot->corner);
    Timeout timeout;
    for (int x = threadIdx.x % kWindowLanes; x < centroiding.window; x += kWindowLanes) {
        for (int top = 0; top < centroiding.window; top += kLinesAtOnce) {
            const int lines = centroiding.window - top;
            std::uint32_t words[kLinesAtOnce];
            for (std::uint32_t stale = 1; (stale & 1) != 0;) {
                if (timedOut(launch, exchange, timeout)) return false;
                int first = corner + top * width + x;
                asm volatile("" : "+r"(first)); // Or every line's address would be kept in registers between tries.
#pragma unroll
                for (int y = 0; y < kLinesAtOnce; ++y)
                    words[y] =
                        y < lines ? __float_as_uint(loadFresh(centroiding.frame + (first + y * width))) : band.tag;
                stale = 0;
#pragma unroll
                for (int y = 0; y < kLinesAtOnce; ++y)
                    stale |= first + y * width >= band.first ? words[y] ^ band.tag : 0;
            }
#pragma unroll
            for (int y = 0; y < kLinesAtOnce; ++y) {
                if (y >= lines) continue;
                sum = sum + Moments::ofPixel(untagged(words[y]), centroiding.threshold,
                                             static_cast<float>(x) - __ldg(&spot->centreX),
                                             static_cast<float>(top + y) - __ldg(&spot->centreY));
            }
        }
    }
    return true;
}

/// Puts the slopes of this block's columns in `vector`, sends them to the host, and counts the subapertures that are
/// lit.
__device__ inline bool findSlopes(const Launch& launch, BandPixels pixels, BandColumns band, Exchange exchange,
                                  float* vector, unsigned& lit) {
    const int width = launch.plan.matrix.columnsPerBlock;
    const BlockRange columns{band.count, width};
    bool complete = true;
    for (int first = 0; first < width; first += 2 * kThreads / kWindowLanes) {
        const int column = first + 2 * static_cast<int>(threadIdx.x / kWindowLanes);
        const SpotTerms* spot = launch.centroiding.spots + (static_cast<int>(band.first) + columns.first + column) / 2;
        Moments sum;
        if (column < columns.count) complete = complete && sumColumns(launch, spot, pixels, exchange, sum);
        for (int distance = 1; distance < kWindowLanes; distance *= 2) {
            const auto other = [&](float value) { return __shfl_xor_sync(kAllLanes, value, distance); };
            sum = sum + Moments{other(sum.light), other(sum.x), other(sum.y)};
        }
        const bool writes = threadIdx.x % kWindowLanes == 0 && column < width;
        if (writes) {
            const SpotTerms terms = column < columns.count ? *spot : SpotTerms{};
            vector[column] = terms.x.slope(__fdividef(sum.x, sum.light), sum.light);
            vector[column + 1] = terms.y.slope(__fdividef(sum.y, sum.light), sum.light);
        }
        lit += __syncthreads_count(writes && sum.light != 0);
    }
    for (int i = threadIdx.x; i < columns.count; i += kThreads)
        storeFresh(launch.centroiding.slopes + columns.first + i, vector[i]);
    return complete;
}

/// From a band's pixels in the stream to this block's slopes. A thread that gives up waiting returns false.
__device__ inline bool pullSpots(const Launch& launch, unsigned band, BandColumns columns, Exchange exchange,
                                 float* vector) {
    __shared__ float2 ofWarps[kThreads / kLanes];
    if (blockIdx.x >= launch.plan.matrix.producers) return true;
    const BandPixels pixels{static_cast<int>(band * launch.centroiding.bandPixels), ~bandTags(band) >> band % 32 & 1};
    const std::byte* source = launch.slices + (exchange.ticket & kPlaceMask) * launch.sliceBytes;
    PulledPixels pulled = visitPixelType(launch.type, [&](auto type) {
        return pullBand(launch, reinterpret_cast<const decltype(type)*>(source), pixels);
    });
    for (int distance = 1; distance < kLanes; distance *= 2) {
        pulled = {pulled.light + __shfl_xor_sync(kAllLanes, pulled.light, distance),
                  fmaxf(pulled.peak, __shfl_xor_sync(kAllLanes, pulled.peak, distance))};
    }
    if (threadIdx.x % kLanes == 0) ofWarps[threadIdx.x / kLanes] = {pulled.light, pulled.peak};
    if (band + 1 < launch.bands) __threadfence(); // Later bands read these pixels without looking at their tags.

    SpotReport report{};
    const bool complete = findSlopes(launch, pixels, columns, exchange, vector, report.lit);
    if (threadIdx.x != kThreads - 1) return complete;
    bandTags(band) ^= 1U << band % 32;
    for (const float2 each : ofWarps) {
        report.light += each.x;
        report.peak = fmaxf(report.peak, each.y);
    }
    report.dark = BlockRange{columns.count, launch.plan.matrix.columnsPerBlock}.count / 2 - report.lit;
    storeFresh(launch.centroiding.reports + blockIdx.x, report);
    return complete;
}

} // namespace kiloloop::resident
