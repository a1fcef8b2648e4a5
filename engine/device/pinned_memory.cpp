#include "device/pinned_memory.h"

#include "core/host_memory.h"
#include "core/text.h"
#include "device/cuda_check.h"

#include <bit>
#include <utility>

namespace kiloloop {
namespace {

constexpr std::size_t kMinBlock = 4096;
constexpr std::size_t kMaxKept = std::size_t{4} << 20;
constexpr std::size_t kMaxBytesPutOff = std::size_t{256} << 20;
constexpr std::size_t kMaxReleasesPutOff = 64;

/// A range can be registered only once in the process, whichever GPUs read it.
std::shared_ptr<void> registration(std::span<std::byte> memory, std::shared_ptr<void> owner) {
    static std::mutex mutex;
    static std::map<void*, std::weak_ptr<void>> known;
    const std::scoped_lock lock{mutex};
    std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
    if (std::shared_ptr<void> existing = known[memory.data()].lock()) return existing;
    if (cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterMapped | cudaHostRegisterPortable) !=
        cudaSuccess) {
        cudaGetLastError();
        return nullptr;
    }
    std::shared_ptr<void> made{memory.data(), [owner = std::move(owner)](void* start) mutable {
                                   cudaHostUnregister(start);
                                   owner.reset(); // The weak reference would keep the deleter, and so the owner.
                               }};
    known[memory.data()] = made;
    return made;
}

} // namespace

std::shared_ptr<void> PinnedMemory::allocate(std::size_t bytes) {
    const std::size_t size = bytes > kMaxKept ? bytes : std::bit_ceil(std::max(bytes, kMinBlock));
    std::unique_lock lock{m_mutex};
    const auto spare = m_spare.extract(size);
    lock.unlock();
    void* block = spare ? spare.mapped() : nullptr;
    if (block == nullptr) {
        requireHostMemory(static_cast<double>(size), "A transfer buffer");
        check(cudaHostAlloc(&block, size, cudaHostAllocPortable | cudaHostAllocMapped),
              fmt::format("pinning {} of host memory", formatBytes(static_cast<double>(size))).c_str());
    }
    return {block, [this, size](void* freed) {
                if (size > kMaxKept) {
                    releaseLater(size, [freed] { cudaFreeHost(freed); });
                    return;
                }
                const std::scoped_lock returning{m_mutex};
                m_spare.emplace(size, freed);
            }};
}

std::shared_ptr<const std::byte> PinnedMemory::expose(std::span<std::byte> memory, std::shared_ptr<void> owner) {
    std::shared_ptr<void> registered = registration(memory, std::move(owner));
    if (!registered) return nullptr;
    void* address = nullptr;
    check(cudaHostGetDevicePointer(&address, memory.data(), 0), "addressing a stream from the GPU");
    return {static_cast<const std::byte*>(address), [this, registered, memory](const std::byte*) mutable {
                // While others hold it too, dropping it costs nothing. A race here only delays them.
                if (registered.use_count() > 1) return registered.reset();
                releaseLater(memory.size(), [held = std::move(registered)]() mutable { held.reset(); });
            }};
}

void PinnedMemory::releaseLater(std::size_t bytes, std::function<void()> release) {
    std::unique_lock lock{m_mutex};
    m_releases.push_back(std::move(release));
    m_bytesToRelease += bytes;
    if (m_context.smAllocator().occupied() && m_bytesToRelease < kMaxBytesPutOff &&
        m_releases.size() < kMaxReleasesPutOff) {
        return;
    }
    const std::vector<std::function<void()>> due = std::exchange(m_releases, {});
    m_bytesToRelease = 0;
    lock.unlock();
    m_context.callThatMayWait([&] {
        for (const std::function<void()>& each : due) each();
    });
}

} // namespace kiloloop
