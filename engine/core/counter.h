#pragma once

#include <atomic>
#include <cstdint>

namespace kiloloop {

/// A count that one thread changes and any may read. With one writer it needs no locked instruction.
class Counter {
public:
    void add(std::uint64_t amount = 1) noexcept { set(value() + amount); }
    void set(std::uint64_t count) noexcept { m_value.store(count, std::memory_order_relaxed); }
    std::uint64_t value() const noexcept { return m_value.load(std::memory_order_relaxed); }

private:
    std::atomic<std::uint64_t> m_value{0};
};

} // namespace kiloloop
