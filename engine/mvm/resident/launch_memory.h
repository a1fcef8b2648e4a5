#pragma once

#include "mvm/gpu_matrix.h"
#include "mvm/resident/kernel_channel.h"
#include "mvm/resident/plan.h"

namespace kiloloop::resident {

/// Whether the kernel is to read the camera's own pixels, if the driver allows.
bool mayReadSource(const MvmSpec& spec, const Workload& workload);

/// Everything that a partition's launches point to, large enough for a plan of any number of blocks.
class LaunchMemory {
public:
    LaunchMemory(KernelChannel& channel, GpuMatrixCache& matrices, const PartitionSpec& partitionSpec,
                 const Workload& workload);

    /// Lacks only the plan, the launch's number and the last ticket.
    const Launch& launch() const noexcept { return m_launch; }
    /// The host's view of what the launch reads.
    float* calibrated() const noexcept { return m_calibrated; }
    ModeTerms* terms() const noexcept { return m_terms; }
    /// Where the host is to copy each band of spots, if the kernel cannot read the stream; otherwise empty.
    std::span<std::byte> staging() const noexcept { return m_staging; }
    /// All of the results, for marking as absent.
    std::span<float> results() const noexcept { return m_results; }

private:
    template <typename T>
    T* keep(const std::shared_ptr<T>& memory) {
        m_kept.push_back(memory);
        return memory.get();
    }
    void placeResults(std::size_t outputs, std::size_t residuals, std::size_t applied);
    void placeExchanges(const Workload& workload);
    void exposeSource(const MvmSpec& spec);
    void placeSpots(const MvmSpec& spec, const Workload& workload);
    void placePixelTerms(const MvmSpec& spec);

    GpuContext& m_gpu;
    std::vector<std::shared_ptr<const void>> m_kept;
    Launch m_launch{};
    float* m_calibrated = nullptr;
    ModeTerms* m_terms = nullptr;
    std::span<float> m_results;
    std::span<std::byte> m_staging;
};

} // namespace kiloloop::resident
