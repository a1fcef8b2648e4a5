#include "core/files.h"
#include "core/host_memory.h"
#include "core/threads.h"
#include "device/inventory.h"

#include <unistd.h>

#include <algorithm>

namespace kiloloop {

CpuInfo cpuInfo() {
    const std::size_t total = totalHostBytes();
    return {.name = readSystemField("/proc/cpuinfo", "model name"),
            .cores = usableCores(),
            .clockMhz = static_cast<int>(std::strtod(readSystemField("/proc/cpuinfo", "cpu MHz").c_str(), nullptr)),
            .memoryBytes = total,
            .bytesInUse = total - std::min(total, availableHostBytes()),
            .l2Bytes = static_cast<std::size_t>(std::max(0L, sysconf(_SC_LEVEL2_CACHE_SIZE)))};
}

} // namespace kiloloop
