#include "tracks/search_kernel.h"

#include "parallel/target.h"
#include "tracks/triplet_search.h"

namespace kiloloop::tracks {

#ifdef __CUDACC__
namespace {

constexpr int kLargestBlock = 512;

struct BlockTeam {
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
    __device__ void store(std::uint64_t& word, std::uint64_t value) const {
        *static_cast<volatile std::uint64_t*>(&word) = value;
    }
};

// Two of the largest blocks fit a multiprocessor, and so do many events at once, which is what hides their latency.
__global__ void __launch_bounds__(kLargestBlock, 2) searchKernel(BatchView batch, Workspace workspace) {
    __shared__ Tallies tallies;
    __shared__ Workspace mine;
    if (threadIdx.x == 0) mine = workspace.of(batch.spans[blockIdx.x]);
    __syncthreads();
    searchEvent(BlockTeam{}, batch, blockIdx.x, mine, tallies);
}

} // namespace

void searchOnGpu(parallel::Executor& gpu, const BatchView& batch, const Workspace& workspace, unsigned threads) {
    static_cast<void>(kRegistered<searchKernel>);
    gpu.gpu()->makeCurrent();
    searchKernel<<<batch.events, threads, 0, gpu.queue().get()>>>(batch, workspace);
    check(cudaGetLastError(), "launching the track search");
}
#else
void searchOnGpu(parallel::Executor& gpu, const BatchView& /*batch*/, const Workspace& /*workspace*/,
                 unsigned /*threads*/) {
    parallel::gpu::refuse(gpu);
}
#endif

} // namespace kiloloop::tracks
