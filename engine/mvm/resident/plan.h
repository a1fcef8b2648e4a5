#pragma once

#include "device/inventory.h"
#include "mvm/resident/protocol.h"

namespace kiloloop::resident {

/// Sums go from block to block, and to the host, in whole cache lines.
inline constexpr int kRowsPerLine = 32;

/// The sizes of one device's share of a spec.
struct Workload {
    int coefficients = 0;
    int bandColumns = 0;
    int allColumns = 0;
    int bands = 1;
    /// 0 where there are no modes.
    int actuators = 0;
    int elementBytes = 4;
    /// As they cross the bus.
    int pixelBytes = 4;
    bool control = false;

    /// The bytes of a band of pixels, where the columns are their centroids; otherwise 0.
    std::size_t spotBytes = 0;

    /// What is multiplied after the last pixel has come.
    std::size_t urgentBytes() const;
};

/// More blocks would cost more in exchanging sums than they would save.
int usefulBlocks(const Workload& workload, const GpuInfo& gpu);
/// Whether the host should calibrate and the blocks poll for the result, which saves a trip over the bus.
bool suitsPushing(const Workload& workload);
/// The height of the panels in which a matrix is stored, so that what a block reads next is contiguous.
std::size_t panelBytes(std::size_t columnBytes);
/// For at most that many blocks. Fit for the frame path.
Plan makePlan(const Workload& workload, const GpuInfo& gpu, int blocks) noexcept;

} // namespace kiloloop::resident
