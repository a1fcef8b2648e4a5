#pragma once

#include "device/inventory.h"

#include <memory>

namespace kiloloop {

/// Who runs loops on a GPU.
struct GpuUse {
    bool thisProcess = false;
    /// Another kiloloop process; its number is 0 where it lies in another container.
    std::optional<int> otherProcess;

    bool any() const { return thisProcess || otherProcess.has_value(); }
};

GpuUse gpuUse(const GpuInfo& gpu);

/// Tells every kiloloop process that the GPU runs a loop, for as long as the result lives.
std::shared_ptr<void> announceLoop(const GpuInfo& gpu);

} // namespace kiloloop
