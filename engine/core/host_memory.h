#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace kiloloop {

/// What this process could still take, within its control group and its address-space limit.
std::size_t availableHostBytes();
std::size_t totalHostBytes();

/// Refuses at once what the system would otherwise kill us for. `what` is the subject of a sentence.
void requireHostMemory(double bytes, std::string_view what);

/// Whether this process may lock any amount of memory. Under a limit, locking would make later allocations fail.
bool mayLockMemory();
/// If it may, keeps each page of the process in memory from its first use on, so that no frame waits for a disk.
void lockMemory();

void* allocateAligned(std::size_t bytes);
void freeAligned(void* memory, std::size_t bytes) noexcept;

/// Aligns to a cache line, and asks for huge pages where the block is large.
template <typename T>
struct AlignedAllocator {
    using value_type = T;

    AlignedAllocator() = default;
    template <typename Other>
    explicit AlignedAllocator(const AlignedAllocator<Other>& /*other*/) noexcept {}

    T* allocate(std::size_t count) { return static_cast<T*>(allocateAligned(count * sizeof(T))); }
    void deallocate(T* memory, std::size_t count) noexcept { freeAligned(memory, count * sizeof(T)); }
    bool operator==(const AlignedAllocator&) const = default;
};

template <typename T>
using AlignedVector = std::vector<T, AlignedAllocator<T>>;

} // namespace kiloloop
