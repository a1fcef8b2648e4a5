#include "tracks/search_kernel.h"

#include "parallel/target.h"
#include "tracks/triplet_search.h"

namespace kiloloop::tracks {

#ifdef __CUDACC__
namespace {

constexpr int kMaxBlock = 512;
/// As many as a multiprocessor has registers for. Several events at once hide each other's waits.
constexpr int kThreadsAtOnce = 1024;
constexpr unsigned kMaxBlocksAtOnce = 16;
/// Of a multiprocessor's shared memory, the driver takes this much for each block.
constexpr std::size_t kReservedBytes = 1024;
constexpr std::size_t kStaticBytes = 128;
static_assert(sizeof(GroupState) <= kStaticBytes);

struct BlockGroup {
    template <typename Body>
    __device__ void forEach(std::uint32_t begin, std::uint32_t end, const Body& body) const {
#pragma unroll 1
        for (std::uint32_t i = begin + threadIdx.x; i < end; i += blockDim.x) body(i);
    }
    __device__ void meet() const { __syncthreads(); }
    __device__ std::uint32_t add(std::uint32_t& count) const { return atomicAdd(&count, 1); }
    __device__ void lower(std::uint64_t& word, std::uint64_t value) const {
        atomicMin(reinterpret_cast<unsigned long long*>(&word), value);
    }
};

__global__ void __launch_bounds__(kMaxBlock, kThreadsAtOnce / kMaxBlock)
    searchKernel(BatchView batch, std::byte* memory, std::size_t onChipBytes) {
    extern __shared__ uint4 onChip[];
    __shared__ GroupState state;
    const std::uint32_t event = batch.order[blockIdx.x];
    const EventSpan span = batch.spans[event];
    const Arena arena{memory + Workspace::bytesFor(span.firstHit, span.firstLayer),
                      reinterpret_cast<std::byte*>(onChip), onChipBytes};
    searchEvent(BlockGroup{}, batch, event, arena, state);
}

} // namespace

void searchOnGpu(parallel::Executor& gpu, const BatchView& batch, std::byte* memory, unsigned threads) {
    static_cast<void>(kRegistered<searchKernel>);
    gpu.gpu()->makeCurrent();
    const std::size_t mostShared = gpu.gpu()->info().sharedBytes;
    check(cudaFuncSetAttribute(searchKernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(mostShared - kStaticBytes)),
          "preparing the track search");
    const unsigned blocksAtOnce = std::min(kThreadsAtOnce / threads, kMaxBlocksAtOnce);
    const std::size_t onChipBytes =
        (mostShared + kReservedBytes) / blocksAtOnce / 128 * 128 - kReservedBytes - kStaticBytes;
    searchKernel<<<batch.events, threads, onChipBytes, gpu.queue().get()>>>(batch, memory, onChipBytes);
    check(cudaGetLastError(), "launching the track search");
}
#else
void searchOnGpu(parallel::Executor& gpu, const BatchView& /*batch*/, std::byte* /*memory*/, unsigned /*threads*/) {
    parallel::gpu::refuse(gpu);
}
#endif

} // namespace kiloloop::tracks
