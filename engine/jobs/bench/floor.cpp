#include "jobs/bench/floor.h"

#include "jobs/bench/gpu_probes.h"

#include <unistd.h>

namespace kiloloop {
namespace {

constexpr double kRegisterBytes = 256 << 10;

/// One thread's best rate, looking for a byte that is not there.
double readRate(std::size_t bytes, int rounds) {
    const AlignedVector<char> memory(bytes, 1);
    double best = 0;
    for (int round = 0; round < rounds; ++round) {
        const Instant begun = Clock::now();
        const void* volatile found = std::memchr(memory.data(), 0, bytes);
        if (found == nullptr) best = std::max(best, static_cast<double>(bytes) / toSeconds(Clock::now() - begun));
    }
    return best;
}

} // namespace

double matrixBytes(const BenchShape& shape, Precision precision) {
    const std::size_t rowBytes = (shape.columns / shape.bands + shape.actuators) * sizeOf(precision);
    return static_cast<double>(shape.rows) * static_cast<double>(rowBytes);
}

Floor::Floor(DeviceId device, unsigned threads, double largestBytes) {
    if (!device.gpu) {
        m_cacheBytes = static_cast<double>(std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 0L) + threads * cpuInfo().l2Bytes);
        m_cacheRate = threads * readRate(std::size_t{32} << 10, 1000);
        const double beyondCache = std::min(largestBytes, 4 * m_cacheBytes);
        if (largestBytes > m_cacheBytes) m_memoryRate = threads * readRate(static_cast<std::size_t>(beyondCache), 3);
        return;
    }
    parallel::Executor gpu{device};
    const GpuInfo& info = gpu.gpu()->info();
    m_roundTripSeconds = timeFlagEcho(gpu);
    m_cacheBytes = info.multiprocessors * (kRegisterBytes + static_cast<double>(info.sharedBytes)) +
                   static_cast<double>(info.l2Bytes) / 2;
    m_memoryRate = measureDeviceRead(gpu);
    m_busRate = measureBus(gpu);
}

double Floor::microseconds(const BenchShape& shape, Precision precision) const {
    const double bytes = matrixBytes(shape, precision);
    const std::size_t overBus =
        shape.cameras * shape.frameShape().elements() * sizeOf(shape.pixelType()) / shape.bands +
        sizeof(float) * (shape.actuators != 0 ? shape.actuators : shape.rows);
    return 1e6 * (m_roundTripSeconds + static_cast<double>(overBus) / m_busRate +
                  std::max(bytes / m_cacheRate, (bytes - m_cacheBytes) / m_memoryRate));
}

} // namespace kiloloop
