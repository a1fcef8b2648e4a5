#pragma once

#include "device/inventory.h"

namespace kiloloop {

/// A GPU's state at this instant. Each figure is absent where the driver does not give it.
struct GpuHealth {
    /// The share of the time in which a kernel ran. A resident kernel also runs while it waits for a frame.
    std::optional<unsigned> loadPercent;
    std::optional<unsigned> celsius;
    std::optional<unsigned> clockMhz;
    std::optional<unsigned> memoryClockMhz;
    std::optional<unsigned> milliwatts;
    std::optional<std::size_t> bytesInUse;
    /// What holds its clocks down; empty where nothing does.
    std::optional<std::vector<std::string_view>> throttledBy;
};

/// From NVML, which comes with the driver and is loaded at the first call. It opens no context on the GPU.
GpuHealth healthOf(const GpuInfo& gpu);

} // namespace kiloloop
