#pragma once

#include "device/gpu_context.h"

#include <map>
#include <mutex>

namespace kiloloop {

/// A context's page-locked host memory. Releasing any waits for resident kernels, so small blocks are kept for reuse
/// and the rest is released when the GPU is free or too much has piled up.
class PinnedMemory {
public:
    explicit PinnedMemory(GpuContext& context) : m_context(context) {}

    std::shared_ptr<void> allocate(std::size_t bytes);
    std::shared_ptr<const std::byte> expose(std::span<std::byte> memory, std::shared_ptr<void> owner);

private:
    void releaseLater(std::size_t bytes, std::function<void()> release);

    GpuContext& m_context;
    std::mutex m_mutex;
    std::multimap<std::size_t, void*> m_spare;
    std::vector<std::function<void()>> m_releases;
    std::size_t m_bytesToRelease = 0;
};

} // namespace kiloloop
