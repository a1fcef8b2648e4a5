#pragma once

#include "mvm/resident/exchange.cuh"

#include <cuda_fp16.h>

/// A thread keeps to a few rows while it walks across its block's columns, so its sums stay in registers; then it
/// posts them and moves down. Its first batches are held in registers, the next in shared memory, and the rest are
/// streamed from L2 or from the GPU's memory.
namespace kiloloop::resident {

struct Batch {
    uint4 columns[kBatchColumns];
};

/// Where a thread is in its walk. All the lanes of a warp turn at the same step.
struct Cursor {
    __device__ explicit Cursor(const Tiling& tiling, int batch = 0) {
        const int down = kLanes >> tiling.acrossShift;
        const int across = (threadIdx.x % kLanes) >> (5 - tiling.acrossShift);
        const int flat = (batch << tiling.acrossShift) * kBatchColumns;
        const int pass = batch == 0 ? 0 : flat / tiling.paddedWidth;
        vector = pass * (kThreads >> tiling.acrossShift) + threadIdx.x / kLanes * down + (threadIdx.x & (down - 1));
        column = flat - pass * tiling.paddedWidth + across * kBatchColumns;
    }

    /// Says whether it has moved down to other rows.
    __device__ bool advance(const Tiling& tiling) {
        column += kBatchColumns << tiling.acrossShift;
        if (column < tiling.paddedWidth) return false;
        column -= tiling.paddedWidth;
        vector += kThreads >> tiling.acrossShift;
        return true;
    }

    __device__ bool warpHasMore(const Tiling& tiling) const {
        return (vector & -(kLanes >> tiling.acrossShift)) < tiling.vectors;
    }

    int vector;
    int column;
};

/// Loads a thread's batches in turn. Those beyond the matrix are zeros, and cost no traffic.
class Loader {
public:
    __device__ Loader(const Operand& operand, const Tiling& tiling, BandColumns band, int firstBatch, unsigned keep)
        : m_cursor(tiling, firstBatch), m_keep(keep), m_phase((threadIdx.x / kLanes + blockIdx.x) * 40503) {
        const BlockRange columns{band.count, tiling.columnsPerBlock};
        const std::size_t first = band.first + columns.first;
        m_values = static_cast<const uint4*>(operand.values) + (first << tiling.panelShift);
        m_width = columns.count;
    }

    __device__ void load(const Tiling& tiling, Batch& batch) {
        // Batches that stay in L2 are spread among the others, so that L2 and memory work at the same time.
        m_phase = (m_phase & 0xFFFF) + m_keep;
        const std::uint64_t policy = cachePolicy(m_phase > 0xFFFF);
        const int height = 1 << tiling.panelShift;
        const uint4* first = m_values + static_cast<std::size_t>(m_cursor.vector & -height) * tiling.allColumns +
                             static_cast<std::size_t>(m_cursor.column) * height + (m_cursor.vector & (height - 1));
        const int present = m_cursor.vector < tiling.vectors ? m_width - m_cursor.column : 0;
#pragma unroll
        for (int i = 0; i < kBatchColumns; ++i) {
            batch.columns[i] = {};
            if (i < present) batch.columns[i] = loadMatrix(first + i * height, policy);
        }
        m_cursor.advance(tiling);
    }

private:
    const uint4* m_values;
    int m_width;
    Cursor m_cursor;
    unsigned m_keep;
    unsigned m_phase;
};

/// The streamed part of a matrix, with its first batches fetched before they are needed.
struct StreamedBatches {
    __device__ StreamedBatches(const Operand& operand, const Tiling& tiling, BandColumns band, int firstBatch,
                               unsigned keep)
        : loader(operand, tiling, band, firstBatch, keep) {
#pragma unroll
        for (Batch& batch : ahead) loader.load(tiling, batch);
    }

    Loader loader;
    Batch ahead[kAheadBatches];
};

/// The part that never leaves the chip.
struct HeldBatches {
    __device__ HeldBatches(const Launch& launch, BandColumns band, uint4* sharedMemory) : shared(sharedMemory) {
        Loader loader{launch.matrix, launch.plan.matrix, band, 0, 0};
#pragma unroll
        for (Batch& batch : registers) loader.load(launch.plan.matrix, batch);
        for (int index = 0; index < launch.plan.sharedBatches; ++index) {
            Batch batch;
            loader.load(launch.plan.matrix, batch);
#pragma unroll
            for (int i = 0; i < kBatchColumns; ++i) inShared(index, i) = batch.columns[i];
        }
    }

    __device__ uint4& inShared(int batch, int column) const {
        return shared[(batch * kBatchColumns + column) * kThreads + threadIdx.x];
    }

    Batch registers[kRegisterBatches];
    uint4* shared;
};

/// Multiplies a thread's batches in turn, and posts the block's partial sums. Element is float or __half.
template <typename Element>
class Multiplier {
public:
    __device__ Multiplier(const Operand& operand, const Tiling& tiling, const float* vector, Exchange exchange)
        : m_operand(operand), m_tiling(tiling), m_vector(vector), m_exchange(exchange), m_cursor(tiling),
          m_factors(factorsAtCursor()) {}

    __device__ void multiply(const HeldBatches& held, int sharedBatches) {
#pragma unroll
        for (const Batch& batch : held.registers) {
            if (m_cursor.warpHasMore(m_tiling)) add(batch);
        }
        for (int index = 0; index < sharedBatches && m_cursor.warpHasMore(m_tiling); ++index) {
            add({held.inShared(index, 0), held.inShared(index, 1), held.inShared(index, 2), held.inShared(index, 3)});
        }
    }

    // A branch around any of these loads would make the compiler wait for each batch before it asks for the next.
    __device__ void multiply(StreamedBatches& streamed) {
        while (m_cursor.warpHasMore(m_tiling)) {
#pragma unroll
            for (Batch& batch : streamed.ahead) {
                add(batch);
                streamed.loader.load(m_tiling, batch);
            }
        }
    }

private:
    static constexpr int kRows = kVectorBytes / sizeof(Element);

    __device__ float4 factorsAtCursor() const { return *reinterpret_cast<const float4*>(m_vector + m_cursor.column); }

    __device__ void add(const Batch& batch) {
        const float4 factors = m_factors;
        const int vector = m_cursor.vector;
        const bool rowsDone = m_cursor.advance(m_tiling);
        m_factors = factorsAtCursor(); // On its way while this batch is multiplied.
        addColumn(batch.columns[0], factors.x);
        addColumn(batch.columns[1], factors.y);
        addColumn(batch.columns[2], factors.z);
        addColumn(batch.columns[3], factors.w);
        if (rowsDone) post(vector);
    }

    __device__ void addColumn(uint4 column, float factor) {
        const std::uint32_t words[] = {column.x, column.y, column.z, column.w};
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            if constexpr (kRows == 4) {
                m_sums[i] += __uint_as_float(words[i]) * factor;
            } else {
                // Volatile, or the held batches would be widened once and for all, into twice the registers.
                float low;
                float high;
                asm volatile("{.reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
                             : "=f"(low), "=f"(high)
                             : "r"(words[i]));
                m_sums[2 * i] += low * factor;
                m_sums[2 * i + 1] += high * factor;
            }
        }
    }

    __device__ void post(int vector) {
        const int down = kLanes >> m_tiling.acrossShift;
#pragma unroll 1
        for (int distance = down; distance < kLanes; distance *= 2) {
#pragma unroll
            for (float& sum : m_sums) sum += __shfl_xor_sync(kAllLanes, sum, distance);
        }
#pragma unroll
        for (int quad = 0; quad < kRows / 4; ++quad) {
            if (threadIdx.x % kLanes < down)
                postQuad(m_operand, m_tiling, vector * (kRows / 4) + quad, m_sums + 4 * quad, m_exchange);
        }
#pragma unroll
        for (float& sum : m_sums) sum = 0;
    }

    const Operand& m_operand;
    const Tiling& m_tiling;
    const float* m_vector;
    Exchange m_exchange;
    Cursor m_cursor;
    float4 m_factors;
    float m_sums[kRows] = {};
};

} // namespace kiloloop::resident
