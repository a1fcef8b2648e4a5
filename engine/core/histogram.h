#pragma once

#include "core/clock.h"
#include "core/counter.h"

#include <array>
#include <vector>

namespace kiloloop {

/// In microseconds.
struct Percentiles {
    double p50 = 0;
    double p99 = 0;
    double p999 = 0;
    double max = 0;
};

/// Every duration ever added, to within 0.8%, in fixed memory. One thread adds and clears; any may read.
class Histogram {
public:
    struct Bin {
        double microseconds = 0;
        std::uint64_t count = 0;
    };

    void add(Duration duration) noexcept;
    void clear() noexcept;
    Percentiles percentiles() const;
    /// The bins that are not empty, shortest first.
    std::vector<Bin> bins() const;

private:
    static constexpr unsigned kFractionBits = 6;
    static constexpr unsigned kMaxBits = 42; // 73 minutes, in nanoseconds

    std::array<Counter, (kMaxBits - kFractionBits + 1) << kFractionBits> m_counts;
    Counter m_longest;
};

} // namespace kiloloop
