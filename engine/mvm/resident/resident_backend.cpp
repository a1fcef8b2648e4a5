#include "mvm/resident/resident_backend.h"

#include "core/prefetch.h"
#include "device/gpu_wait.h"
#include "mvm/resident/kernel.h"
#include "mvm/resident/launch_memory.h"
#include "mvm/resident/results.h"

#include <algorithm>
#include <utility>

namespace kiloloop {
namespace {

using namespace resident;

class ResidentPartition final : public Partition {
public:
    ResidentPartition(KernelChannel& channel, GpuMatrixCache& matrices, const PartitionSpec& partitionSpec,
                      const Workload& workload)
        : m_channel(channel), m_workload(workload), m_finished(channel.gpu().makeEvent()),
          m_memory(std::make_shared<LaunchMemory>(channel, matrices, partitionSpec, workload)),
          m_launch(m_memory->launch()), m_usefulBlocks(usefulBlocks(workload, channel.gpu().info())),
          m_source(partitionSpec.spec.source) {
        if (const MvmSpec& spec = partitionSpec.spec; spec.spots)
            m_spots =
                std::make_unique<SpotResults>(spec.spots, m_launch.centroiding, m_usefulBlocks, spec.matrix->columns());
    }

    ~ResidentPartition() override { releaseAfter(m_finished, std::move(m_memory)); }

    bool readsSource() const noexcept override { return m_launch.slices != nullptr; }

    void enter() noexcept override {
        m_lastDone = m_channel.ticket();
        m_channel.ring(0);
        if (m_launch.pushed) std::fill_n(m_memory->calibrated(), m_workload.bandColumns, tagged(0));
        keepRunning();
    }

    void leave() noexcept override {
        m_channel.askToLeave();
        m_channel.lease().release();
        m_running = false;
    }

    void maintain() noexcept override {
        clearResults();
        if (!m_running) return;
        if (m_channel.leftAfter()) return leave();
        if (!m_channel.lease().outdated()) return;
        leave();
        keepRunning();
    }

    void setTerms(std::span<const ModeTerms> terms) noexcept override {
        std::copy_n(terms.data(), terms.size(), m_memory->terms());
        m_channel.announceTerms();
    }

    void submit(const FrameBand& band) noexcept override {
        clearResults();
        m_band = band;
        if (m_spots) m_spots->expect(band.index);
        const std::span<std::byte> staging = m_memory->staging();
        if (!staging.empty()) std::copy_n(m_source.slice(band.slice), staging.size(), staging.data());
        m_channel.issue(band.calibrated != nullptr ? kCalibrated + band.index
                        : staging.empty()          ? static_cast<std::uint32_t>(band.slice)
                                                   : band.index);
        const auto width = static_cast<std::size_t>(m_workload.bandColumns);

        if (m_launch.pushed) {
            // These come before any doorbell, so on ARM the marks of absence could otherwise land after the results.
            std::atomic_thread_fence(std::memory_order_release);
            float* pushed = m_memory->calibrated();
#pragma omp simd
            for (std::size_t i = 0; i < width; ++i) pushed[i] = tagged(band.calibrated[band.index * width + i]);
            if (m_launch.needsDoorbell()) m_channel.ring(band.fluxExcess);
        } else {
            if (band.calibrated != nullptr)
                std::copy_n(band.calibrated + band.index * width, width, m_memory->calibrated());
            m_channel.ring(band.calibrated != nullptr ? band.fluxExcess : band.flux);
        }
        m_submitted = Clock::now();
    }

    void awaitInput() noexcept override {
        if (m_spots) {
            await([this] { return m_spots->takeReports(m_launch.plan.matrix.producers); });
        } else if (m_band.calibrated == nullptr && !acknowledged()) {
            helpToPull();
            awaitAcknowledgement();
        }
    }

    bool complete(FrameResult& result) noexcept override {
        if (m_spots) awaitInput();
        if (m_band.index + 1 < m_launch.bands) {
            slopes();
            awaitAcknowledgement();
        } else {
            receive(m_launch.residual, result.residual);
            if (m_launch.modes.values != nullptr) receive(m_launch.applied, result.applied);
            receive(m_launch.values, result.values);
            // The next frame's input and terms must not be written before these results have been seen.
            std::atomic_thread_fence(std::memory_order_acquire);
            m_resultsTaken = true;
            m_completed = Clock::now();
        }
        m_lastDone = m_channel.ticket();
        return m_fault == nullptr;
    }

    double light() noexcept override {
        const std::atomic_ref record{m_channel.mailbox().light};
        await([&] { return record.load().ticket == m_channel.ticket(); });
        return record.load().light;
    }

    SpotTotals spotTotals() noexcept override {
        awaitInput();
        return m_spots->totals();
    }

    std::span<const float> slopes() noexcept override {
        if (!m_spots) return {};
        await([this] { return m_spots->takeSlopes(); });
        return m_spots->slopes();
    }

    // The two clocks are not aligned, so the time outside the kernel is taken to be the same in each direction.
    DeviceTimes times() noexcept override {
        Stamps& stamps = m_channel.mailbox().stamps;
        const Duration total = m_completed - m_submitted;
        const auto arrived = [&](Stamp& stamp) {
            return std::atomic_ref{stamp}.load(std::memory_order_acquire).ticket == m_lastDone;
        };
        if (!await(
                [&] { return arrived(stamps.written) && arrived(stamps.inputArrived) && arrived(stamps.multiplied); }))
            return {.multiply = total};
        const auto lasting = [&](std::int64_t cycles) {
            return Duration{1000 * cycles / std::max(m_channel.gpu().info().clockMhz, 1)};
        };
        const Duration bus = std::max(total - lasting(stamps.written.cycles), 0ns);
        const Duration toDevice = std::min(bus / 2 + lasting(stamps.inputArrived.cycles), total);
        const Duration multiply =
            std::min(lasting(stamps.multiplied.cycles - stamps.inputArrived.cycles), total - toDevice);
        return {toDevice, multiply, total - toDevice - multiply};
    }

    const char* fault() const noexcept override { return m_fault; }

private:
    float tagged(float value) const noexcept {
        return bitsAs<float>((bitsAs<std::uint32_t>(value) & ~1U) | ((m_channel.ticket() >> kPlaceBits) & 1));
    }

    void clearResults() noexcept {
        if (!std::exchange(m_resultsTaken, false)) return;
        slopes();
        markAbsent(m_memory->results());
        // Sequence numbers wrap, so an old acknowledgement could come to look like a new one.
        std::atomic_ref{m_channel.mailbox().acknowledged}.store(m_lastDone, std::memory_order_relaxed);
        std::atomic_ref{m_channel.mailbox().light}.store({m_lastDone, 0}, std::memory_order_relaxed);
    }

    /// Launches the kernel unless it is there, or has left with the band in hand finished.
    void keepRunning() noexcept {
        if (m_running && m_channel.leftAfter().value_or(m_channel.ticket()) == m_channel.ticket()) return;
        const int blocks = std::min(m_channel.lease().claim(), m_usefulBlocks);
        m_running = blocks > 0;
        if (!m_running) return;
        m_launch.plan = makePlan(m_workload, m_channel.gpu().info(), blocks);
        m_launch.number = m_channel.nextLaunch();
        m_launch.lastTicket = m_lastDone;
        m_launch.owesBand = m_channel.ticket() != m_lastDone;
        m_channel.gpu().makeCurrent();
        cudaError_t status = launchKernel(m_launch, m_workload.elementBytes == sizeof(Half), m_channel.queue().get());
        if (status == cudaSuccess) status = cudaEventRecord(m_finished.get(), m_channel.queue().get());
        if (status != cudaSuccess) m_fault = cudaGetErrorString(status);
    }

    template <typename Condition>
    bool await(const Condition& arrived) noexcept {
        const char* fault = awaitGpu(m_channel.queue(), m_channel.options().abandoned, [&] {
            if (m_fault != nullptr || arrived()) return true;
            keepRunning();
            return false;
        });
        if (fault != nullptr) m_fault = fault;
        return m_fault == nullptr;
    }

    bool acknowledged() const noexcept {
        return std::atomic_ref{m_channel.mailbox().acknowledged}.load() == m_channel.ticket();
    }

    void awaitAcknowledgement() noexcept {
        await([this] { return acknowledged(); });
    }

    /// The bus is slow to take lines from the cache of the camera's core, and quicker once another core has read them.
    /// So this one, which would only wait, reads the frame from the other end.
    void helpToPull() const noexcept {
        constexpr std::size_t kMaxBytes = 48 << 10;
        const std::byte* end = m_source.slice(m_band.slice + 1);
        for (std::size_t back = kCacheLineBytes; back <= std::min(m_source.sliceBytes, kMaxBytes);
             back += kCacheLineBytes)
            __builtin_prefetch(end - back);
    }

    void receive(const float* from, std::span<float> to) noexcept {
        std::size_t taken = 0;
        await([&] { return (taken += takeArrived(from + taken, to.subspan(taken))) == to.size(); });
    }

    KernelChannel& m_channel;
    Workload m_workload;
    GpuEvent m_finished;
    std::shared_ptr<LaunchMemory> m_memory;
    Launch m_launch;
    int m_usefulBlocks;
    FrameSource m_source;
    /// Null unless the kernel finds centroids.
    std::unique_ptr<SpotResults> m_spots;
    FrameBand m_band;
    std::uint32_t m_lastDone = 0;
    bool m_running = false;
    bool m_resultsTaken = true;
    Instant m_submitted;
    Instant m_completed;
    const char* m_fault = nullptr;
};

class ResidentBackend final : public Backend {
public:
    ResidentBackend(GpuContext& gpu, const BackendOptions& options) : m_channel(gpu, options), m_matrices(gpu) {}

    bool readsPixels() const noexcept override { return true; }

    std::unique_ptr<Partition> prepare(const PartitionSpec& partitionSpec) override {
        const MvmSpec& spec = partitionSpec.spec;
        Workload workload{.coefficients = static_cast<int>(partitionSpec.coefficients.size()),
                          .bandColumns = static_cast<int>(spec.bandColumns()),
                          .allColumns = static_cast<int>(Block::ofMatrix(spec, {}).width()),
                          .bands = static_cast<int>(spec.bands),
                          .actuators = spec.modes ? static_cast<int>(spec.modes->rows()) : 0,
                          .elementBytes = static_cast<int>(sizeOf(spec.matrix->precision())),
                          .control = spec.control,
                          .spotBytes = spec.spots ? spec.source.sliceBytes : 0};
        if (mayReadSource(spec, workload)) workload.pixelBytes = static_cast<int>(sizeOf(spec.source.type));
        auto partition = std::make_unique<ResidentPartition>(m_channel, m_matrices, partitionSpec, workload);
        m_channel.lease().request(workload.urgentBytes() * spec.bands, usefulBlocks(workload, m_channel.gpu().info()));
        return partition;
    }

private:
    KernelChannel m_channel;
    GpuMatrixCache m_matrices;
};

} // namespace

std::unique_ptr<Backend> makeResidentBackend(GpuContext& gpu, const BackendOptions& options) {
    return std::make_unique<ResidentBackend>(gpu, options);
}

} // namespace kiloloop
