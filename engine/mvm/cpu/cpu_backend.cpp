#include "mvm/cpu/cpu_backend.h"

#include "core/prefetch.h"
#include "mvm/cpu/row_kernels.h"
#include "mvm/stepped_partition.h"

namespace kiloloop {
namespace {

class CpuGemv final : public Gemv {
public:
    CpuGemv(Block block, unsigned bands, ThreadPool& pool)
        : m_block(std::move(block)), m_bandWidth(m_block.width() / bands), m_pool(pool), m_sums(m_block.height()) {}

    void start(const float* vector, unsigned band) noexcept override {
        m_begun = Clock::now();
        m_firstColumn = band * m_bandWidth;
        m_vector = vector;
        // What one frame read last is still in the cache, so the next reads that first.
        if (band == 0) m_backwards = !m_backwards;
        m_pool.start(*this);
    }

    std::span<const float> finish(DeviceTimes& times) noexcept override {
        m_pool.finish();
        times.multiply += Clock::now() - m_begun;
        return m_sums;
    }

    void operator()(unsigned part) const noexcept {
        // Where there are rows enough, no two threads write to one cache line.
        constexpr std::size_t kSumsInLine = kCacheLineBytes / sizeof(float);
        const std::size_t grain = m_block.height() >= kSumsInLine * m_pool.size() ? kSumsInLine : kRowsTogether;
        const Range groups = parallel::upTo(divideUp(m_block.height(), grain)).part(part, m_pool.size());
        const std::size_t first = groups.begin * grain;
        const std::size_t end = std::min(groups.end * grain, m_block.height());
        if (first >= end) return;
        const std::span vector{m_vector + m_firstColumn, m_bandWidth};
        const std::span sums{&m_sums[first], end - first};
        if (part != 0) {
            prefetch<false>(std::as_bytes(vector));
            prefetch<true>(std::as_bytes(sums));
        }
        multiplyRows({.matrix = m_block.matrix.get(),
                      .firstRow = m_block.rows.begin + first,
                      .firstColumn = m_block.columns.begin + m_firstColumn,
                      .vector = vector,
                      .sums = sums,
                      .backwards = m_backwards});
    }

private:
    Block m_block;
    std::size_t m_bandWidth;
    ThreadPool& m_pool;
    mutable AlignedVector<float> m_sums;
    const float* m_vector = nullptr;
    std::size_t m_firstColumn = 0;
    bool m_backwards = false;
    Instant m_begun;
};

class CpuBackend final : public Backend {
public:
    explicit CpuBackend(const ThreadPool::Options& pool) : m_pool(pool) {}

    std::unique_ptr<Partition> prepare(const PartitionSpec& partitionSpec) override {
        return makeSteppedPartition(partitionSpec, [this](const Block& block, unsigned bands) {
            return std::make_unique<CpuGemv>(block, bands, m_pool);
        });
    }

private:
    ThreadPool m_pool;
};

} // namespace

std::unique_ptr<Backend> makeCpuBackend(const BackendOptions& options) {
    return std::make_unique<CpuBackend>(options.pool);
}

} // namespace kiloloop
