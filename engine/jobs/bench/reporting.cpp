#include "jobs/bench/reporting.h"

#include "core/text.h"
#include "mvm/cpu/row_kernels.h"
#include "parallel/executor.h"

#include <cblas.h>

#include <algorithm>
#include <cmath>

namespace kiloloop {

double quantileOf(std::vector<double> microseconds, double share) {
    if (microseconds.empty()) return 0;
    // Rounded up, so that a tail of too few frames shows the worst of them.
    const auto place = microseconds.begin() +
                       static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(microseconds.size() - 1)));
    std::ranges::nth_element(microseconds, place);
    return *place;
}

Percentiles percentilesOf(const std::vector<double>& microseconds) {
    const auto at = [&](double share) { return quantileOf(microseconds, share); };
    return {at(0.5), at(0.99), at(0.999), at(1)};
}

std::vector<DeviceId> benchDevices(const BenchRequest& request) {
    if (request.device) return devicesForJob({*request.device});
    const DeviceId first = devicesForJob({})[0];
    return first.gpu ? std::vector{first, DeviceId{}} : std::vector{first};
}

std::string describeHardware(std::span<const DeviceId> devices, unsigned threads) {
    std::vector<std::string> parts;
    for (const DeviceId& device : devices) {
        parts.push_back(device.gpu
                            ? fmt::format("{}: {}", device.name(), GpuContext::of(*device.gpu).info().name)
                            : fmt::format("cpu: {}, {} thread{}, {}, OpenBLAS kernel {}", cpuInfo().name, threads,
                                          threads == 1 ? "" : "s", vectorInstructions(), openblas_get_corename()));
    }
    return fmt::format("{}.", fmt::join(parts, "; "));
}

} // namespace kiloloop
