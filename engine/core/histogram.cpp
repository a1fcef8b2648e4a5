#include "core/histogram.h"

#include <algorithm>
#include <bit>

namespace kiloloop {

void Histogram::add(Duration duration) noexcept {
    const auto nanoseconds = static_cast<std::uint64_t>(std::max<std::int64_t>(duration.count(), 0));
    if (nanoseconds > m_longest.value()) m_longest.set(nanoseconds);
    const std::uint64_t value = std::min(nanoseconds, (std::uint64_t{1} << kMaxBits) - 1);
    const std::uint64_t shift = std::bit_width(value >> (kFractionBits + 1));
    m_counts[(shift << kFractionBits) + (value >> shift)].add();
}

void Histogram::clear() noexcept {
    for (Counter& count : m_counts) count.set(0);
    m_longest.set(0);
}

std::vector<Histogram::Bin> Histogram::bins() const {
    std::vector<Bin> filled;
    for (std::uint64_t index = 0; index < m_counts.size(); ++index) {
        const std::uint64_t count = m_counts[index].value();
        if (count == 0) continue;
        const std::uint64_t shift = std::max<std::uint64_t>(index >> kFractionBits, 1) - 1;
        const std::uint64_t lowest = (index - (shift << kFractionBits)) << shift;
        const std::uint64_t middle = lowest + (std::uint64_t{1} << shift) / 2;
        filled.push_back({1e-3 * static_cast<double>(middle), count});
    }
    return filled;
}

Percentiles Histogram::percentiles() const {
    const std::vector<Bin> filled = bins();
    const double longest = 1e-3 * static_cast<double>(m_longest.value());
    std::uint64_t total = 0;
    for (const Bin& bin : filled) total += bin.count;
    const auto perMille = [&](std::uint64_t share) {
        std::uint64_t seen = 0;
        for (const Bin& bin : filled) {
            seen += bin.count;
            if (1000 * seen >= share * total) return std::min(bin.microseconds, longest);
        }
        return 0.0;
    };
    return {perMille(500), perMille(990), perMille(999), longest};
}

} // namespace kiloloop
