#include "mvm/resident/kernel.h"

#include "device/cuda_check.h"
#include "mvm/resident/centroids.cuh"
#include "mvm/resident/input.cuh"
#include "mvm/resident/multiply.cuh"

#include <array>

namespace kiloloop::resident {
namespace {

/// Adds the bands before, and keeps the total for the band after. Repeating a band changes nothing.
__device__ void carryBand(const Launch& launch, unsigned band, const float* sums) {
    const BlockRange rows{launch.plan.matrix.rows, launch.plan.matrix.rowsPerBlock};
    float* carried = launch.carried + static_cast<std::size_t>(band) * launch.plan.matrix.rows + rows.first;
    for (int i = threadIdx.x; i < rows.count; i += kThreads) {
        carried[i] = rowSum(launch.plan.matrix, sums, i) + (band > 0 ? carried[i - launch.plan.matrix.rows] : 0);
    }
}

/// What a row needs besides its sum.
struct RowTerms {
    float earlierBands = 0;
    float ofReference = 0;
};

/// `i` counts from this block's first row.
__device__ RowTerms pullRowTerms(const Launch& launch, int i) {
    const BlockRange rows{launch.plan.matrix.rows, launch.plan.matrix.rowsPerBlock};
    RowTerms terms;
    if (i >= rows.count) return terms;
    const int row = rows.first + i;
    if (launch.bands > 1)
        terms.earlierBands = launch.carried[static_cast<std::size_t>(launch.bands - 2) * launch.plan.matrix.rows + row];
    if (launch.ofReference != nullptr) terms.ofReference = __ldg(launch.ofReference + row);
    return terms;
}

/// Turns the last band's sums into results, and for `control` into the coefficients that the modes multiply.
__device__ void finishRows(const Launch& launch, float excess, RowTerms terms, float* workspace) {
    const Plan& plan = launch.plan;
    const BlockRange rows{plan.matrix.rows, plan.matrix.rowsPerBlock};
    for (int i = threadIdx.x; i < rows.count; i += kThreads) {
        const int row = rows.first + i;
        float value = rowSum(plan.matrix, workspace + plan.workspace.sums, i);
        if (i >= kThreads) terms = pullRowTerms(launch, i);
        value = withTrueFlux(value + terms.earlierBands, excess, terms.ofReference);
        if (launch.control) {
            storeFresh(launch.residual + row, value);
            value = nextCoefficient(reinterpret_cast<const ModeTerms*>(workspace + plan.workspace.terms)[i], value);
        }
        storeFresh((launch.modes.values != nullptr ? launch.applied : launch.values) + row, value);
        if (launch.modes.values != nullptr) workspace[plan.workspace.coefficients + i] = value;
    }
}

template <typename Element>
__device__ bool expand(const Launch& launch, Exchange exchange, float* workspace) {
    const Plan& plan = launch.plan;
    StreamedBatches modes{launch.modes, plan.modes, {0, plan.modes.columns}, 0, plan.keepModes};
    __syncthreads();
    if (blockIdx.x < plan.modes.producers) {
        Multiplier<Element>{launch.modes, plan.modes, workspace + plan.workspace.coefficients, exchange}.multiply(
            modes);
    }
    if (!gatherRows(launch, launch.modes, plan.modes, exchange, workspace + plan.workspace.sums)) return false;
    const BlockRange rows{plan.modes.rows, plan.modes.rowsPerBlock};
    for (int i = threadIdx.x; i < rows.count; i += kThreads) {
        storeFresh(launch.values + rows.first + i, rowSum(plan.modes, workspace + plan.workspace.sums, i));
    }
    return true;
}

/// What the matrix multiplies: calibrated pixels, or the centroids of a Shack-Hartmann's spots.
enum class Input : std::uint8_t { Pixels, Spots };

template <Input Kind>
__device__ BandColumns columnsOf(const Launch& launch, unsigned band) {
    if constexpr (Kind == Input::Spots) {
        const int first = __ldg(launch.centroiding.bandStarts + band);
        return {static_cast<std::size_t>(first), __ldg(launch.centroiding.bandStarts + band + 1) - first};
    } else {
        return {static_cast<std::size_t>(band) * launch.plan.matrix.columns, launch.plan.matrix.columns};
    }
}

template <Input Kind>
__device__ StreamedBatches streamBand(const Launch& launch, unsigned band) {
    const Plan& plan = launch.plan;
    const bool last = band + 1 == launch.bands;
    return {launch.matrix, plan.matrix, columnsOf<Kind>(launch, band), last ? kRegisterBatches + plan.sharedBatches : 0,
            last ? plan.keepLastBand : plan.keepEarlyBands};
}

/// The leader's times, kept out of the registers that hold the matrix.
struct StageClock {
    __device__ static bool mine() { return leading() && threadIdx.x == 0; }
    __device__ void mark(std::uint32_t& moment) {
        if (mine()) moment = static_cast<std::uint32_t>(clock());
    }
    __device__ void report(const Launch& launch, Exchange exchange) const {
        if (!mine()) return;
        Stamps& stamps = launch.mailbox->stamps;
        storeFresh(&stamps.written, Stamp{exchange.ticket, static_cast<std::uint32_t>(clock()) - begun});
        storeFresh(&stamps.inputArrived, Stamp{exchange.ticket, inputArrived - begun});
        storeFresh(&stamps.multiplied, Stamp{exchange.ticket, multiplied - begun});
    }

    std::uint32_t begun;
    std::uint32_t inputArrived;
    std::uint32_t multiplied;
};

/// Waits for one band and multiplies it. `band` is the one expected, and then the one to expect next.
template <typename Element, Input Kind>
__device__ bool serve(const Launch& launch, const HeldBatches& held, float* workspace, Exchange& exchange,
                      unsigned& band) {
    __shared__ StageClock watch;
    __shared__ LightExchange light;
    const Plan& plan = launch.plan;
    StreamedBatches streamed = streamBand<Kind>(launch, band);

    Doorbell doorbell = Doorbell::of(exchange.ticket, 0);
    const bool pushed = Kind == Input::Pixels && launch.pushed;
    const bool came = !pushed                  ? awaitDoorbell(launch, doorbell, workspace)
                      : launch.needsDoorbell() ? awaitPushedAndDoorbell(launch, doorbell, workspace)
                                               : awaitPushed(launch, doorbell, workspace);
    if (!came) return false;
    watch.mark(watch.begun);
    if (threadIdx.x == 0) waitState().owesBand = false;
    exchange.ticket = doorbell.signal.ticket;
    exchange.tag ^= 1;
    const bool fromSource = (exchange.ticket & kCalibrated) == 0;
    if (const unsigned given = launch.bands == 1 ? 0 : exchange.ticket & (kCalibrated - 1); given != band) {
        band = given;
        streamed = streamBand<Kind>(launch, band);
    }
    const bool last = band + 1 == launch.bands;
    const bool guessed = Kind == Input::Pixels && fromSource && launch.dividesByLight;
    if (!pushed) {
        bool complete = true;
        if constexpr (Kind == Input::Spots) {
            complete = pullSpots(launch, band, columnsOf<Kind>(launch, band), exchange, workspace);
        } else if (fromSource) {
            const double share = pullPixels(launch, doorbell, workspace);
            if (guessed) light.note(share);
        } else {
            pullCalibrated(launch, workspace);
        }
        if (__syncthreads_and(complete) == 0) return false;
    }
    watch.mark(watch.inputArrived);

    if (threadIdx.x == kThreads - 1) light.factor = doorbell.factor();
    if (blockIdx.x < plan.matrix.producers) {
        if (guessed) light.post(launch, exchange);
        const bool lastToRead = Kind == Input::Pixels && fromSource && lastOf(launch, plan.matrix.producers);
        Multiplier<Element> multiplier{launch.matrix, plan.matrix, workspace, exchange};
        if (last) multiplier.multiply(held, plan.sharedBatches);
        acknowledge(launch, lastToRead, exchange);
        multiplier.multiply(streamed);
    }
    // Asked for now, so that they come while the sums are gathered.
    const RowTerms terms = last ? pullRowTerms(launch, threadIdx.x) : RowTerms{};
    if (guessed) light.gather(launch, exchange);
    if (!gatherRows(launch, launch.matrix, plan.matrix, exchange, workspace + plan.workspace.sums)) return false;
    watch.mark(watch.multiplied);

    if (!last) {
        carryBand(launch, band++, workspace + plan.workspace.sums);
        acknowledge(launch, lastOf(launch, plan.matrix.consumers), exchange);
        return true;
    }
    band = 0;
    exchange.modesTag ^= 1;
    finishRows(launch, guessed || !fromSource ? static_cast<float>(light.factor) : 0, terms, workspace);
    if (launch.modes.values != nullptr) {
        if (!expand<Element>(launch, {exchange.ticket, exchange.modesTag}, workspace)) return false;
        watch.mark(watch.multiplied);
    } else if (launch.control) {
        __syncthreads(); // The first warp replaces the controller's terms as it waits for the next frame.
    }
    watch.report(launch, exchange);
    return true;
}

template <typename Element, Input Kind, bool WorkspaceOnChip>
__global__ void __launch_bounds__(kThreads, 1) residentKernel(const __grid_constant__ Launch launch) {
    extern __shared__ uint4 sharedMemory[];
    const Plan& plan = launch.plan;
    float* workspace = WorkspaceOnChip
                           ? reinterpret_cast<float*>(sharedMemory + plan.sharedBatches * kBatchColumns * kThreads)
                           : launch.workspaces + static_cast<std::size_t>(blockIdx.x) * plan.workspace.size;
    for (int i = threadIdx.x; i < plan.workspace.size; i += kThreads) workspace[i] = 0;
    const HeldBatches held{launch, columnsOf<Kind>(launch, launch.bands - 1), sharedMemory};

    if constexpr (Kind == Input::Spots) clearPixelTags(launch);

    Exchange exchange{launch.lastTicket};
    unsigned band = 0;
    if (joinGrid(launch)) {
        while (serve<Element, Kind>(launch, held, workspace, exchange, band)) {
        }
    }
    writeExitRecord(launch, exchange.ticket);
}

template <auto... Kernels>
std::array<const void*, sizeof...(Kernels)> registered() {
    static_cast<void>((kRegistered<Kernels> && ...));
    return {reinterpret_cast<const void*>(Kernels)...};
}

const auto kKernels =
    registered<residentKernel<float, Input::Pixels, false>, residentKernel<float, Input::Pixels, true>,
               residentKernel<__half, Input::Pixels, false>, residentKernel<__half, Input::Pixels, true>,
               residentKernel<float, Input::Spots, false>, residentKernel<float, Input::Spots, true>,
               residentKernel<__half, Input::Spots, false>, residentKernel<__half, Input::Spots, true>>();

} // namespace

cudaError_t allowSharedMemory(int bytesPerBlock) noexcept {
    for (const void* kernel : kKernels) {
        if (const cudaError_t status = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                            bytesPerBlock - kStaticSharedBytes)) {
            return status;
        }
    }
    return cudaSuccess;
}

cudaError_t launchKernel(const Launch& launch, bool halves, cudaStream_t queue) noexcept {
    void* arguments[] = {const_cast<Launch*>(&launch)};
    const int kernel =
        (launch.centroiding.spots != nullptr ? 4 : 0) + (halves ? 2 : 0) + (launch.plan.workspaceOnChip ? 1 : 0);
    // The blocks wait for each other, which is safe only if they are all on the GPU together.
    return cudaLaunchCooperativeKernel(kKernels[kernel], launch.plan.blocks, kThreads, arguments,
                                       launch.plan.sharedBytes, queue);
}

} // namespace kiloloop::resident
