#include "mirror/stroke.h"

#include <algorithm>
#include <limits>

namespace kiloloop {

Stroke::Stroke(std::vector<Bounds> cells)
    : m_overall{std::ranges::min(cells, {}, &Bounds::low).low, std::ranges::max(cells, {}, &Bounds::high).high},
      m_cells(std::make_shared<const std::vector<Bounds>>(std::move(cells))) {}

void Stroke::clipCells(std::span<float> values) const noexcept {
    const std::span<const Bounds> each = cells();
    for (std::size_t i = 0; i < each.size(); ++i) values[i] = each[i].clip(values[i]);
}

bool Stroke::operator==(const Stroke& other) const noexcept {
    return m_overall == other.m_overall && std::ranges::equal(cells(), other.cells());
}

StrokeUse strokeUseOf(std::span<const float> shape, std::span<const std::uint8_t> real, const Stroke& stroke) noexcept {
    return strokeUseOf(shape, real.data(), stroke.overall(), stroke.cells());
}

bool railsMirror(std::span<const float> offset, const Stroke& stroke) noexcept {
    const auto range = static_cast<float>(stroke.range());
    unsigned beyond = 0;
    unsigned wild = 0;
    for (std::size_t i = 0; i < offset.size(); ++i) {
        // An empty cell holds 0, or has no room to move.
        const bool empty = offset[i] == 0 || (stroke.at(i).range() == 0 && range > 0);
        const float excess = empty ? 0 : std::abs(offset[i] - stroke.at(i).clip(offset[i]));
        beyond += excess > 0 ? 1 : 0;
        wild += excess > range ? 1 : 0;
    }
    return wild != 0 || 2 * std::size_t{beyond} > offset.size();
}

float allowingForRounding(float limit, float magnitude) noexcept {
    return std::max(limit - 4 * std::numeric_limits<float>::epsilon() * magnitude, limit / 2);
}

} // namespace kiloloop
