#include "jobs/bench/plain_centroids.h"

#include "device/cuda_check.h"

namespace kiloloop {
namespace {

__global__ void plainCentroidKernel(PlainCentroids centroids, const std::uint16_t* frames, float* slopes) {
    const int index = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (index < centroids.count()) centroids.find(index, frames, slopes);
}

} // namespace

void PlainCentroids::launch(const std::uint16_t* frames, float* slopes, CUstream_st* queue) const {
    constexpr int kThreads = 64;
    static_cast<void>(kRegistered<plainCentroidKernel>);
    plainCentroidKernel<<<divideUp(count(), kThreads), kThreads, 0, queue>>>(*this, frames, slopes);
}

} // namespace kiloloop
