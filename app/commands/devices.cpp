#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "device/device_id.h"
#include "device/gpu_health.h"
#include "device/gpu_lock.h"
#include "mvm/cpu/row_kernels.h"

namespace kiloloop {
namespace {

Json gpuJson(const GpuInfo& gpu) {
    const GpuHealth health = healthOf(gpu);
    const auto known = [](const auto& figure) { return figure ? Json(*figure) : Json(); };
    return {{"device", DeviceId{gpu.index}.name()},
            {"name", gpu.name},
            {"compute_capability", fmt::format("{}.{}", gpu.major, gpu.minor)},
            {"memory_bytes", gpu.memoryBytes},
            {"multiprocessors", gpu.multiprocessors},
            {"clock_mhz", gpu.clockMhz},
            {"memory_clock_mhz", gpu.memoryClockMhz},
            {"l2_bytes", gpu.l2Bytes},
            {"pci_address", gpu.pciAddress},
            {"driver", gpu.driver},
            {"load_percent", known(health.loadPercent)},
            {"celsius", known(health.celsius)},
            {"clock_now_mhz", known(health.clockMhz)},
            {"throttled_by", known(health.throttledBy)},
            {"runs_loops", gpuUse(gpu).any()}};
}

int devices(const CommandLine& line) {
    const CpuInfo cpu = cpuInfo();
    const GpuInventory& inventory = gpuInventory();
    if (line.has("json")) {
        Json all = jsonArray(inventory.gpus, gpuJson);
        all.insert(all.begin(), Json{{"device", "cpu"},
                                     {"name", cpu.name},
                                     {"cores", cpu.cores},
                                     {"clock_mhz", cpu.clockMhz},
                                     {"memory_bytes", cpu.memoryBytes},
                                     {"instructions", vectorInstructions()}});
        printJson({{"devices", all}, {"why_no_gpu", inventory.whyNone}});
        return 0;
    }
    printLine(fmt::format("cpu   {}: {} cores at {} MHz, {}, {}", cpu.name, cpu.cores, cpu.clockMhz,
                          vectorInstructions(), formatBytes(static_cast<double>(cpu.memoryBytes))));
    for (const GpuInfo& gpu : inventory.gpus) {
        printLine(fmt::format("gpu{}  {}: compute capability {}.{}, {} multiprocessors at {} MHz, {}{}", gpu.index,
                              gpu.name, gpu.major, gpu.minor, gpu.multiprocessors, gpu.clockMhz,
                              formatBytes(static_cast<double>(gpu.memoryBytes)),
                              gpuUse(gpu).any() ? "; it runs a loop" : ""));
    }
    if (inventory.gpus.empty()) printLine(fmt::format("No GPU is usable: {}.", inventory.whyNone));
    return 0;
}

} // namespace

Subcommand devicesSubcommand() {
    return {"devices", "Lists the CPU and the GPUs, or says why no GPU is usable.", {}, {CommandLine::kJson}, devices};
}

} // namespace kiloloop
