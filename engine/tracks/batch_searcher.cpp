#include "tracks/batch_searcher.h"

#include "tracks/search_kernel.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace kiloloop::tracks {
namespace {

/// A GPU needs thousands of events at once to be busy; the CPU only a few for each thread.
constexpr std::size_t kGpuBatchHits = 10'000'000;
constexpr std::size_t kCpuBatchHits = 500'000;
constexpr std::size_t kGpuBytesPerHit = 1000;

static_assert(Collision::kMaxHits < 1U << kNameBits && Collision::kMaxModules / 2 < 1U << kStepBits);

std::uint32_t layersOf(const Collision& collision) {
    return static_cast<std::uint32_t>(divideUp<std::size_t>(collision.modules(), 2));
}

Layer layerOf(const Collision& collision, std::size_t layer) {
    const std::uint32_t first = collision.moduleStarts[std::min(2 * layer, collision.modules())];
    const std::uint32_t end = collision.moduleStarts[std::min(2 * layer + 2, collision.modules())];
    // Midway between its two modules, or at the one that has hits.
    return {first, first == end ? 0 : collision.z[first] / 2 + collision.z[end - 1] / 2};
}

} // namespace

template <typename T>
void BatchSearcher::Array<T>::resize(parallel::Executor& executor, std::size_t count) {
    size = count;
    if (here && count <= capacity) return;
    capacity = count + count / 16 + 1;
    here = executor.allocateShared<T>(capacity);
    there = executor.gpu() != nullptr ? executor.allocate<T>(capacity) : here;
}

BatchSearcher::BatchSearcher(DeviceId device, unsigned threads)
    : m_device(device), m_threads(threads), m_batchHits(kCpuBatchHits), m_executor(device, threads) {
    if (GpuContext* gpu = m_executor.gpu()) {
        m_batchHits = std::min(kGpuBatchHits, gpu->freeBytes() / kGpuBytesPerHit);
        for (GpuEvent& mark : m_marks) mark = gpu->makeEvent();
    }
}

void BatchSearcher::pack(const Batch& batch) {
    m_order.resize(m_executor, batch.size());
    const std::span order{m_order.here.get(), batch.size()};
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, std::greater{}, [&](std::uint32_t event) { return batch[event]->hits(); });
    m_spans.resize(m_executor, batch.size());
    m_trackCounts.resize(m_executor, batch.size());
    EventSpan next{};
    std::size_t mostHits = 0;
    std::size_t mostLayers = 0;
    for (std::size_t event = 0; event < batch.size(); ++event) {
        next.layers = layersOf(*batch[event]);
        m_spans.here.get()[event] = next;
        next.firstHit += static_cast<std::uint32_t>(batch[event]->hits());
        next.firstLayer += next.layers + 1;
        mostHits = std::max(mostHits, batch[event]->hits());
        mostLayers = std::max<std::size_t>(mostLayers, next.layers + 1);
    }
    m_layers.resize(m_executor, next.firstLayer);
    m_points.resize(m_executor, next.firstHit);
    m_trackOfHit.resize(m_executor, next.firstHit);
    for (std::size_t event = 0; event < batch.size(); ++event) {
        const Collision& collision = *batch[event];
        const EventSpan span = m_spans.here.get()[event];
        for (std::size_t layer = 0; layer <= span.layers; ++layer)
            m_layers.here.get()[span.firstLayer + layer] = layerOf(collision, layer);
        Point* points = m_points.here.get() + span.firstHit;
        for (std::size_t hit = 0; hit < collision.hits(); ++hit)
            points[hit] = {collision.x[hit], collision.y[hit], collision.z[hit]};
    }
    m_bytesForEachThread = m_device.gpu ? Workspace::bytesFor(next.firstHit, next.firstLayer)
                                        : roundUp<std::size_t>(Workspace::bytesFor(mostHits, mostLayers), 64);
    m_workspace = static_cast<std::byte*>(m_executor.scratch(m_bytesForEachThread * m_executor.threads()));
}

void BatchSearcher::start(const Progress& progress) {
    const BatchView view{static_cast<std::uint32_t>(m_spans.size),
                         m_order.there.get(),
                         m_spans.there.get(),
                         m_layers.there.get(),
                         m_points.there.get(),
                         m_trackOfHit.there.get(),
                         m_trackCounts.there.get()};
    GpuContext* gpu = m_executor.gpu();
    if (gpu == nullptr) {
        const Instant begun = Clock::now();
        searchOnCpu(m_executor, view, m_workspace, m_bytesForEachThread, progress);
        m_cpuSeconds = toSeconds(Clock::now() - begun);
        return;
    }
    const auto upload = [&](const auto&... arrays) {
        (m_executor.copy(arrays.there.get(), arrays.here.get(), arrays.size), ...);
    };
    const auto download = [&](const auto&... arrays) {
        (m_executor.copy(arrays.here.get(), arrays.there.get(), arrays.size), ...);
    };
    const auto mark = [&](std::size_t which) { gpu->record(m_executor.queue(), m_marks[which]); };
    mark(0);
    upload(m_order, m_spans, m_layers, m_points);
    mark(1);
    searchOnGpu(m_executor, view, m_workspace, m_threads != 0 ? m_threads : kUsualBlock);
    mark(2);
    download(m_trackOfHit, m_trackCounts);
    mark(3);
}

SearchSeconds BatchSearcher::finish() {
    GpuContext* gpu = m_executor.gpu();
    if (gpu == nullptr) return {m_cpuSeconds, m_cpuSeconds};
    return {gpu->secondsBetween(m_marks[1], m_marks[2]), gpu->secondsBetween(m_marks[0], m_marks[3])};
}

std::vector<Track> BatchSearcher::tracks(std::size_t event, const Collision& collision) const {
    const std::uint32_t* names = m_trackOfHit.here.get() + m_spans.here.get()[event].firstHit;
    std::map<std::uint32_t, Track, std::greater<>> named;
    for (std::uint32_t hit = 0; hit < collision.hits(); ++hit) {
        if (names[hit] != kNone) named[names[hit]].push_back(hit);
    }
    std::vector<Track> found;
    for (auto& [name, track] : named) {
        std::ranges::sort(track, std::greater{}, [&](std::uint32_t hit) { return collision.z[hit]; });
        found.push_back(std::move(track));
    }
    return found;
}

} // namespace kiloloop::tracks
