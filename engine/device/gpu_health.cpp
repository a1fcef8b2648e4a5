#include "device/gpu_health.h"

#include <array>
#include <dlfcn.h>

namespace kiloloop {
namespace {

// The toolkit has no header for NVML, so these follow its reference manual.
constexpr int kDieTemperature = 0;
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr std::array<std::pair<unsigned long long, std::string_view>, 4> kThrottleReasons{
    {{0x4, "its power limit"},
     {0x8, "a hardware slowdown"},
     {0x20 | 0x40, "its temperature"},
     {0x80, "the power supply"}}};
struct Utilization {
    unsigned kernels, memory;
};
struct MemoryUse {
    unsigned long long total, free, used;
};

template <typename... Arguments>
bool callNvml(void* library, const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(library != nullptr ? dlsym(library, name) : nullptr);
    return function != nullptr && function(arguments...) == 0;
}

/// Calls a function whose last argument receives its result.
template <typename Result, typename... Arguments>
std::optional<Result> askNvml(const char* name, Arguments... arguments) {
    static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    static const bool ready = callNvml(library, "nvmlInit_v2");
    Result result{};
    return ready && callNvml(library, name, arguments..., &result) ? std::optional{result} : std::nullopt;
}

} // namespace

GpuHealth healthOf(const GpuInfo& gpu) {
    void* device = askNvml<void*>("nvmlDeviceGetHandleByPciBusId_v2", gpu.pciAddress.c_str()).value_or(nullptr);
    if (device == nullptr) device = askNvml<void*>("nvmlDeviceGetHandleByUUID", gpu.uuid.c_str()).value_or(nullptr);
    if (device == nullptr) return {};
    GpuHealth health{.celsius = askNvml<unsigned>("nvmlDeviceGetTemperature", device, kDieTemperature),
                     .clockMhz = askNvml<unsigned>("nvmlDeviceGetClockInfo", device, kSmClock),
                     .memoryClockMhz = askNvml<unsigned>("nvmlDeviceGetClockInfo", device, kMemoryClock),
                     .milliwatts = askNvml<unsigned>("nvmlDeviceGetPowerUsage", device)};
    if (const auto load = askNvml<Utilization>("nvmlDeviceGetUtilizationRates", device))
        health.loadPercent = load->kernels;
    if (const auto memory = askNvml<MemoryUse>("nvmlDeviceGetMemoryInfo", device)) health.bytesInUse = memory->used;
    if (const auto active = askNvml<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons", device)) {
        std::vector<std::string_view>& reasons = health.throttledBy.emplace();
        for (const auto& [bits, reason] : kThrottleReasons) {
            if ((*active & bits) != 0) reasons.push_back(reason);
        }
    }
    return health;
}

} // namespace kiloloop
