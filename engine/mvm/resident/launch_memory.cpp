#include "mvm/resident/launch_memory.h"

namespace kiloloop::resident {
namespace {

constexpr std::string_view kWhat = "The resident kernel";
constexpr std::size_t kFloatsPerLine = kRowsPerLine;

} // namespace

bool mayReadSource(const MvmSpec& spec, const Workload& workload) {
    const FrameSource& source = spec.source;
    return (spec.bands == 1 || spec.spots) && !suitsPushing(workload) && source.owner &&
           source.memory.size() / source.sliceBytes < kCalibrated;
}

LaunchMemory::LaunchMemory(KernelChannel& channel, GpuMatrixCache& matrices, const PartitionSpec& partitionSpec,
                           const Workload& workload)
    : m_gpu(channel.gpu()) {
    const MvmSpec& spec = partitionSpec.spec;
    const auto coefficients = static_cast<std::size_t>(workload.coefficients);
    const auto operandOf = [&](const Block& block) {
        const GpuMatrix* matrix = keep(matrices.get(block, panelBytes(block.columnBytes())));
        return Operand{matrix->values.get(), matrix->rowScales.get(), nullptr};
    };
    m_launch.matrix = operandOf(Block::ofMatrix(spec, partitionSpec.coefficients));
    if (spec.modes) m_launch.modes = operandOf(Block::ofModes(spec, partitionSpec.coefficients));
    m_launch.bands = spec.bands;
    m_launch.control = spec.control;
    m_launch.pushed = suitsPushing(workload);
    m_launch.mailbox = &channel.mailbox();
    m_launch.calibrated = m_calibrated = keep(m_gpu.allocatePinned<float>(spec.bandColumns()));
    m_launch.terms = m_terms = keep(m_gpu.allocatePinned<ModeTerms>(coefficients));
    std::fill_n(m_terms, coefficients, ModeTerms{});
    if (spec.flux != Flux::None) m_launch.ofReference = keep(m_gpu.uploaded(partitionSpec.ofReference, kWhat));
    if (spec.bands > 1) m_launch.carried = keep(m_gpu.allocate<float>(coefficients * spec.bands, kWhat));
    placeResults(spec.modes ? spec.outputs() : coefficients, spec.control ? coefficients : 0,
                 spec.modes ? coefficients : 0);
    placeExchanges(workload);
    if (mayReadSource(spec, workload)) exposeSource(spec);
    if (spec.spots) placeSpots(spec, workload);
    if (m_launch.slices != nullptr) placePixelTerms(spec);
}

void LaunchMemory::placeResults(std::size_t outputs, std::size_t residuals, std::size_t applied) {
    const std::size_t count = roundUp(residuals, kFloatsPerLine) + roundUp(applied, kFloatsPerLine) + outputs;
    m_results = {keep(m_gpu.allocatePinned<float>(count)), count};
    m_launch.residual = m_results.data();
    m_launch.applied = m_launch.residual + roundUp(residuals, kFloatsPerLine);
    m_launch.values = m_launch.applied + roundUp(applied, kFloatsPerLine);
}

void LaunchMemory::placeExchanges(const Workload& workload) {
    const int blocks = usefulBlocks(workload, m_gpu.info());
    const auto partialsFor = [&](int rows, int columns) {
        const std::size_t producers = std::min(blocks, divideUp(columns, kBatchColumns));
        return keep(m_gpu.allocate<float>(roundUp(rows, kRowsPerLine) * producers, kWhat));
    };
    m_launch.matrix.partials = partialsFor(workload.coefficients, workload.bandColumns);
    m_launch.modes.partials = partialsFor(workload.actuators, workload.coefficients);
    m_launch.gridSync = keep(m_gpu.allocate<GridSync>(1, kWhat));
    m_launch.joined = keep(m_gpu.uploaded<std::uint32_t>(std::vector<std::uint32_t>(blocks), kWhat));
    m_launch.partialLight = keep(m_gpu.allocate<std::uint64_t>(blocks, kWhat));
    std::size_t offChip = 0;
    for (int granted = 1; granted <= blocks; ++granted) {
        const Plan plan = makePlan(workload, m_gpu.info(), granted);
        if (!plan.workspaceOnChip)
            offChip = std::max(offChip, static_cast<std::size_t>(plan.workspace.size) * plan.blocks);
    }
    m_launch.workspaces = keep(m_gpu.allocate<float>(offChip, kWhat));
}

void LaunchMemory::exposeSource(const MvmSpec& spec) {
    const FrameSource& source = spec.source;
    const std::byte* mapping = keep(m_gpu.expose(source.memory, source.owner));
    if (mapping == nullptr) return;
    m_launch.slices = mapping + source.firstSlice;
    m_launch.sliceBytes = source.sliceBytes;
}

void LaunchMemory::placeSpots(const MvmSpec& spec, const Workload& workload) {
    const SpotLayout& layout = *spec.spots;
    const std::size_t pixels = spec.pixels->dark.size();
    m_launch.centroiding = {.spots = keep(m_gpu.uploaded<SpotTerms>(layout.spots, kWhat)),
                            .bandStarts = keep(m_gpu.uploaded<int>(layout.bandStarts, kWhat)),
                            .frameWidth = layout.frameWidth,
                            .bandPixels = pixels / spec.bands,
                            .window = layout.window,
                            .threshold = layout.threshold,
                            .frame = keep(m_gpu.allocate<float>(pixels, kWhat)),
                            .reports = keep(m_gpu.allocatePinned<SpotReport>(usefulBlocks(workload, m_gpu.info()))),
                            .slopes = keep(m_gpu.allocatePinned<float>(layout.widestBand))};
    if (m_launch.slices != nullptr) return;
    m_staging = {keep(m_gpu.allocatePinned<std::byte>(workload.spotBytes + kPixelChunkBytes)), workload.spotBytes};
    m_launch.slices = m_staging.data();
}

void LaunchMemory::placePixelTerms(const MvmSpec& spec) {
    m_launch.type = spec.source.type;
    m_launch.alpha = spec.alpha;
    m_launch.dividesByLight = spec.flux == Flux::Summed;
    m_launch.dark = keep(m_gpu.uploaded<float>(spec.pixels->dark, kWhat));
    m_launch.weight = keep(m_gpu.uploaded<float>(spec.pixels->weight, kWhat));
    if (!spec.spots) m_launch.reference = keep(m_gpu.uploaded<float>(spec.pixels->reference, kWhat));
}

} // namespace kiloloop::resident
