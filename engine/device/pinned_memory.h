#pragma once

#include "device/gpu_keeper.h"

#include <map>
#include <mutex>

namespace kiloloop {

/// A keeper's page-locked host memory. Releasing any waits for resident kernels, so small blocks are kept for reuse
/// and the rest is released when the GPU is free or too much has piled up.
class PinnedMemory {
public:
    explicit PinnedMemory(GpuKeeper& keeper) : m_keeper(keeper) {}

    std::shared_ptr<void> allocate(std::size_t bytes);
    std::shared_ptr<const std::byte> expose(std::span<std::byte> memory, std::shared_ptr<void> owner);

private:
    void releaseLater(std::size_t bytes, std::function<void()> release);

    GpuKeeper& m_keeper;
    std::mutex m_mutex;
    std::multimap<std::size_t, void*> m_spare;
    std::vector<std::function<void()>> m_releases;
    std::size_t m_bytesToRelease = 0;
};

} // namespace kiloloop
