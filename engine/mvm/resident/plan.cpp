#include "mvm/resident/plan.h"

#include "mvm/gpu_matrix.h"

#include <algorithm>
#include <bit>

namespace kiloloop::resident {
namespace {

constexpr std::size_t kBytesWorthABlock = std::size_t{48} << 10;
/// A block asks for this much of a frame of spots at once.
constexpr std::size_t kSpotBytesWorthABlock = std::size_t{kThreads} * kPixelChunkBytes;
constexpr int kHostLineBytes = 64;
constexpr std::size_t kTallestPanel = 1024;
/// What a block multiplies in the time of a trip over the bus.
constexpr double kBytesWorthATrip = 70e3;
/// Beyond this, the host's copy takes longer than the trip that it saves, and the polling crowds the bus.
constexpr int kMaxPushedColumns = 2560;
/// The host calibrates a band in any case.
constexpr int kMaxPushedBandColumns = 4096;

/// L2 is two halves, and a line read from the far one is held in both.
constexpr double kUsableL2 = 0.5;

/// The arrangement of lanes that leaves a thread the fewest batches, with runs of at least a cache line down a column.
int bestAcrossShift(int vectors, int width) {
    const auto batches = [&](int shift) {
        return std::int64_t{divideUp(vectors, kThreads >> shift)} * divideUp(width, kBatchColumns << shift);
    };
    const int widest = vectors < kThreads / 4 ? 5 : 2;
    int best = 0;
    for (int shift = 1; shift <= widest; ++shift) best = batches(shift) < batches(best) ? shift : best;
    return best;
}

/// Two reads of one cache line of the host's take turns on the bus, at a microsecond each, so blocks get whole lines
/// of pixels unless that would leave far too few of them with too much to do.
int widthOfBlocks(const Workload& workload, int blocks) {
    const int even = roundUp(divideUp(workload.bandColumns, blocks), kBatchColumns);
    if (workload.spotBytes != 0) return even;
    const int aligned = roundUp(even, kHostLineBytes / workload.pixelBytes);
    const double addedBytes = static_cast<double>(aligned - even) * workload.coefficients * workload.elementBytes;
    // A large matrix waits for memory, which a tenth fewer blocks can keep just as busy.
    return addedBytes < kBytesWorthATrip || 10 * aligned <= 11 * even ? aligned : even;
}

Tiling tile(int rows, int columns, int elementBytes, int columnsPerBlock, int rowsPerBlock) {
    Tiling tiling{.rows = rows, .columns = columns, .allColumns = columns};
    tiling.vectors = divideUp(rows, kVectorBytes / elementBytes);
    tiling.panelShift = std::countr_zero(panelBytes(static_cast<std::size_t>(rows) * elementBytes) / kVectorBytes);
    tiling.columnsPerBlock = columnsPerBlock;
    tiling.producers = divideUp(columns, tiling.columnsPerBlock);
    tiling.acrossShift = bestAcrossShift(tiling.vectors, tiling.columnsPerBlock);
    tiling.paddedWidth = roundUp(tiling.columnsPerBlock, kBatchColumns << tiling.acrossShift);
    tiling.rowsPerBlock = rowsPerBlock;
    tiling.consumers = divideUp(rows, tiling.rowsPerBlock);
    tiling.gatherShift =
        std::countr_zero(std::bit_ceil(static_cast<unsigned>(std::min(tiling.rowsPerBlock / 4, kThreads))));
    tiling.slabs = kThreads / std::max(1 << tiling.gatherShift, kLanes);
    tiling.partialStride = roundUp(rows, kRowsPerLine) / 4;
    return tiling;
}

/// What is needed soonest after the last pixel gets L2 first.
void shareL2(Plan& plan, const Workload& workload, const GpuInfo& gpu) {
    double room = kUsableL2 * static_cast<double>(gpu.l2Bytes) * plan.blocks / gpu.multiprocessors;
    const auto keep = [&](double bytes) {
        const double share = std::clamp(room / std::max(bytes, 1.0), 0.0, 1.0);
        room -= std::max(bytes, 0.0);
        return static_cast<unsigned>(share * 65536);
    };
    const double column = static_cast<double>(workload.coefficients) * workload.elementBytes;
    const double held = static_cast<double>(kRegisterBatches + plan.sharedBatches) * kBlockBatchBytes;
    plan.keepModes = keep(column * workload.actuators);
    plan.keepLastBand = keep(column * workload.bandColumns - held * plan.matrix.producers);
    plan.keepEarlyBands = keep(column * (workload.allColumns - workload.bandColumns));
}

} // namespace

std::size_t panelBytes(std::size_t columnBytes) {
    return std::clamp<std::size_t>(std::bit_ceil(columnBytes), GpuMatrix::kColumnAlignment, kTallestPanel);
}

std::size_t Workload::urgentBytes() const {
    return static_cast<std::size_t>(coefficients) * (static_cast<std::size_t>(bandColumns) + actuators) * elementBytes;
}

int usefulBlocks(const Workload& workload, const GpuInfo& gpu) {
    const std::size_t blocks = std::max(divideUp(workload.urgentBytes(), kBytesWorthABlock),
                                        divideUp(workload.spotBytes, kSpotBytesWorthABlock));
    return static_cast<int>(std::min<std::size_t>(blocks, gpu.multiprocessors));
}

bool suitsPushing(const Workload& workload) {
    return workload.spotBytes == 0 &&
           workload.bandColumns <= (workload.bands > 1 ? kMaxPushedBandColumns : kMaxPushedColumns);
}

Plan makePlan(const Workload& workload, const GpuInfo& gpu, int blocks) noexcept {
    Plan plan{};
    // With modes, a block sums just the coefficients that its columns of the modes need.
    const int rowGrain = workload.actuators > 0 ? kBatchColumns : kRowsPerLine;
    const int coefficientsPerBlock = roundUp(divideUp(workload.coefficients, blocks), rowGrain);
    plan.matrix = tile(workload.coefficients, workload.bandColumns, workload.elementBytes,
                       widthOfBlocks(workload, blocks), coefficientsPerBlock);
    plan.matrix.allColumns = workload.allColumns;
    if (workload.actuators > 0) {
        plan.modes = tile(workload.actuators, workload.coefficients, workload.elementBytes, coefficientsPerBlock,
                          roundUp(divideUp(workload.actuators, blocks), kRowsPerLine));
    }
    plan.blocks = std::max({plan.matrix.producers, plan.matrix.consumers, plan.modes.consumers});

    WorkspaceLayout& workspace = plan.workspace;
    workspace.coefficients = plan.matrix.paddedWidth;
    workspace.sums = workspace.coefficients + plan.modes.paddedWidth;
    workspace.terms = workspace.sums + std::max(plan.matrix.slabs * plan.matrix.rowsPerBlock,
                                                plan.modes.slabs * plan.modes.rowsPerBlock);
    workspace.size = workspace.terms + (workload.control ? 4 * plan.matrix.rowsPerBlock : 0);

    const int room = static_cast<int>(gpu.sharedBytes) - kStaticSharedBytes;
    plan.workspaceOnChip = workspace.size <= room / 2 / static_cast<int>(sizeof(float));
    const int workspaceBytes = plan.workspaceOnChip ? workspace.size * static_cast<int>(sizeof(float)) : 0;
    const std::int64_t batches = std::int64_t{divideUp(plan.matrix.vectors, kThreads >> plan.matrix.acrossShift)} *
                                 (plan.matrix.paddedWidth / (kBatchColumns << plan.matrix.acrossShift));
    plan.sharedBatches = static_cast<int>(std::clamp<std::int64_t>(batches - kRegisterBatches - kAheadBatches, 0,
                                                                   (room - workspaceBytes) / kBlockBatchBytes));
    plan.sharedBytes = plan.sharedBatches * kBlockBatchBytes + workspaceBytes;

    shareL2(plan, workload, gpu);
    return plan;
}

} // namespace kiloloop::resident
