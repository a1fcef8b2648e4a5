#pragma once

#include "math/pixel.h"
#include "mvm/resident/memory.cuh"

/// Blocks trade partial sums through L2 with no barrier and no fence: the last bit of every word is a tag that flips
/// with each band, so a reader knows from the word itself that it is new. Sums are taken in a fixed order.
namespace kiloloop::resident {

constexpr unsigned kAllLanes = 0xFFFFFFFF;

/// What a block needs in order to take part in one band.
struct Exchange {
    std::uint32_t ticket;
    std::uint32_t tag = 0;
    /// The modes are multiplied only after a frame's last band, so their tag flips less often.
    std::uint32_t modesTag = 0;
};

/// Whether to give up waiting: the leader has gone without taking this band, or too long has passed.
__device__ inline bool timedOut(const Launch& launch, Exchange exchange, Timeout& timeout) {
    if (!timeout.due()) return false;
    const Signal relay = loadFresh(&launch.gridSync->relay.signal);
    return (relay.leave != 0 && relay.ticket != exchange.ticket) || timeout.passed(kTimeoutNanoseconds);
}

__device__ inline std::uint32_t tagged(float value, std::uint32_t tag) {
    return (__float_as_uint(value) & ~1U) | tag;
}

__device__ inline float untagged(std::uint32_t word) {
    return __uint_as_float(word & ~1U);
}

/// Each producer's sums lie together, so that a cache line has one writer.
__device__ inline uint4* partialsOf(const Operand& operand, const Tiling& tiling, int producer) {
    return static_cast<uint4*>(operand.partials) + static_cast<std::size_t>(producer) * tiling.partialStride;
}

__device__ inline void postQuad(const Operand& operand, const Tiling& tiling, int quad, const float* sums,
                                Exchange exchange) {
    if (4 * quad >= tiling.rows) return;
    storeFresh(partialsOf(operand, tiling, blockIdx.x) + quad,
               uint4{tagged(sums[0], exchange.tag), tagged(sums[1], exchange.tag), tagged(sums[2], exchange.tag),
                     tagged(sums[3], exchange.tag)});
}

/// The first band's tag is 1.
__device__ inline void clearPartials(const Operand& operand, const Tiling& tiling) {
    const std::size_t count = static_cast<std::size_t>(tiling.partialStride) * tiling.producers;
    for (std::size_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) {
        static_cast<uint4*>(operand.partials)[i] = {};
    }
}

/// Adds this thread's share of the producers' sums for four rows to `total`, once they have all come.
__device__ inline bool collect(const Launch& launch, const Operand& operand, const Tiling& tiling, int quad,
                               Exchange exchange, float4& total) {
    const int step = kThreads >> tiling.gatherShift;
    const std::uint32_t zero = exchange.tag;
    const auto stale = [&](const uint4& words) {
        return ((words.x ^ zero) | (words.y ^ zero) | (words.z ^ zero) | (words.w ^ zero)) & 1;
    };
    Timeout timeout;
    for (int first = threadIdx.x >> tiling.gatherShift; first < tiling.producers; first += kPartialsPerLane * step) {
        const uint4* partials = partialsOf(operand, tiling, first) + quad;
        const int apart = step * tiling.partialStride;
        uint4 words[kPartialsPerLane];
        unsigned missing = 0;
#pragma unroll
        for (int i = 0; i < kPartialsPerLane; ++i) {
            words[i] = {zero, zero, zero, zero};
            missing |= first + i * step < tiling.producers ? 1 << i : 0;
        }
        while (missing != 0) {
            if (timedOut(launch, exchange, timeout)) return false;
#pragma unroll
            for (int i = 0; i < kPartialsPerLane; ++i) {
                if ((missing >> i & 1) != 0) words[i] = loadFresh(partials + i * apart);
            }
            missing = 0;
#pragma unroll
            for (int i = 0; i < kPartialsPerLane; ++i) missing |= stale(words[i]) << i;
        }
#pragma unroll
        for (const uint4& each : words) {
            total = {total.x + untagged(each.x), total.y + untagged(each.y), total.z + untagged(each.z),
                     total.w + untagged(each.w)};
        }
    }
    return true;
}

/// Leaves the scaled products for this block's rows in `slabs`, for `rowSum`. False, for the whole block, if they
/// never came.
__device__ inline bool gatherRows(const Launch& launch, const Operand& operand, const Tiling& tiling, Exchange exchange,
                                  float* slabs) {
    const BlockRange rows{tiling.rows, tiling.rowsPerBlock};
    const int down = 1 << tiling.gatherShift;
    float* slab = slabs + (threadIdx.x >> max(tiling.gatherShift, 5)) * tiling.rowsPerBlock;
    bool complete = true;
    for (int firstQuad = 0; 4 * firstQuad < rows.count; firstQuad += down) {
        const int quad = firstQuad + (threadIdx.x & (down - 1));
        const bool mine = complete && 4 * quad < rows.count;
        float4 total{};
        float4 scale{};
        if (mine) {
            scale = __ldg(reinterpret_cast<const float4*>(operand.rowScales + rows.first) + quad);
            complete = collect(launch, operand, tiling, rows.first / 4 + quad, exchange, total);
        }
        for (int distance = down; distance < kLanes; distance *= 2) {
            const auto plusOther = [&](float value) { return value + __shfl_xor_sync(kAllLanes, value, distance); };
            total = {plusOther(total.x), plusOther(total.y), plusOther(total.z), plusOther(total.w)};
        }
        if (mine && threadIdx.x % kLanes < down) {
            reinterpret_cast<float4*>(slab)[quad] = {total.x * scale.x, total.y * scale.y, total.z * scale.z,
                                                     total.w * scale.w};
        }
    }
    return __syncthreads_and(complete) != 0;
}

__device__ inline float rowSum(const Tiling& tiling, const float* slabs, int row) {
    float sum = 0;
#pragma unroll
    for (int slab = 0; slab < kThreads / kLanes; ++slab)
        sum += slab < tiling.slabs ? slabs[slab * tiling.rowsPerBlock + row] : 0;
    return sum;
}

__device__ inline double sumOfLanes(double value) {
    for (int distance = 1; distance < kLanes; distance *= 2) value += __shfl_xor_sync(kAllLanes, value, distance);
    return value;
}

/// A frame's light is traded like the sums, while the blocks multiply by a guess of it.
struct LightExchange {
    /// By each thread, with its own share, before the block's threads meet.
    __device__ void note(double light) {
        light = sumOfLanes(light);
        if (threadIdx.x % kLanes == 0) ofWarps[threadIdx.x / kLanes] = light;
    }

    /// By each thread of a producer, once they have met.
    __device__ void post(const Launch& launch, Exchange exchange) const {
        if (threadIdx.x != kThreads - 1) return;
        double ofBlock = 0;
        for (const double each : ofWarps) ofBlock += each;
        storeFresh(launch.partialLight + blockIdx.x,
                   (bitsAs<std::uint64_t>(ofBlock) & ~std::uint64_t{1}) | exchange.tag);
    }

    /// By each thread, before `gatherRows`, after which `factor` is the excess. If that gives up, this will have too.
    __device__ void gather(const Launch& launch, Exchange exchange) {
        // The host does not wait for other blocks, so the next frame could overwrite what they were reading.
        if (threadIdx.x < kThreads - kLanes || blockIdx.x >= launch.plan.matrix.consumers) return;
        constexpr int kAtOnce = 5;
        double sum = 0;
        Timeout timeout;
        for (int first = threadIdx.x % kLanes; first < launch.plan.matrix.producers; first += kAtOnce * kLanes) {
            std::uint64_t words[kAtOnce];
            for (std::uint64_t stale = 1; (stale & 1) != 0 && !timedOut(launch, exchange, timeout);) {
                stale = 0;
#pragma unroll
                for (int i = 0; i < kAtOnce; ++i) {
                    const int block = first + i * kLanes;
                    words[i] =
                        block < launch.plan.matrix.producers ? loadFresh(launch.partialLight + block) : exchange.tag;
                }
                for (const std::uint64_t word : words) stale |= word ^ exchange.tag;
            }
            for (const std::uint64_t word : words) sum += bitsAs<double>(word & ~std::uint64_t{1});
        }
        sum = sumOfLanes(sum);
        if (threadIdx.x != kThreads - 1) return;
        const auto light = static_cast<float>(sum);
        factor = fluxExcess(factor, light > 0 && light < HUGE_VALF ? sum : NAN);
        if (blockIdx.x == 0) storeFresh(&launch.mailbox->light, LightRecord{exchange.ticket, light});
    }

    double ofWarps[kThreads / kLanes];
    /// The doorbell's factor, stored by the last thread. `gather` turns it into the flux's excess.
    double factor;
};

} // namespace kiloloop::resident
