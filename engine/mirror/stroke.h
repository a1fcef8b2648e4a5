#pragma once

#include "math/controller.h"
#include "mirror/shape_kernels.h"

#include <memory>
#include <span>
#include <vector>

namespace kiloloop {

/// How far each cell of an output may go. Copies are cheap, and all but the constructors is fit for the frame path.
class Stroke {
public:
    /// The same for every cell.
    Stroke(Bounds all = {}) : m_overall(all) {}
    explicit Stroke(std::vector<Bounds> cells);

    /// The widest that any cell may go.
    Bounds overall() const noexcept { return m_overall; }
    double range() const noexcept { return m_overall.range(); }
    /// Empty where it is the same for every cell.
    std::span<const Bounds> cells() const noexcept { return m_cells ? *m_cells : std::span<const Bounds>{}; }
    Bounds at(std::size_t cell) const noexcept { return m_cells ? (*m_cells)[cell] : m_overall; }
    /// For values that have been clipped to `overall` already.
    void clipCells(std::span<float> values) const noexcept;

    bool operator==(const Stroke& other) const noexcept;

private:
    Bounds m_overall;
    std::shared_ptr<const std::vector<Bounds>> m_cells;
};

/// Cells that are 0 in `real`, or have no room to move, are left out.
StrokeUse strokeUseOf(std::span<const float> shape, std::span<const std::uint8_t> real, const Stroke& stroke) noexcept;

/// Whether an offset can only be a mistake: most of it is beyond the stroke, or some of it by the stroke's whole range.
[[nodiscard]] bool railsMirror(std::span<const float> offset, const Stroke& stroke) noexcept;

/// A little less than `limit`, so that values of up to `magnitude` still meet it after they have been rounded.
float allowingForRounding(float limit, float magnitude) noexcept;

} // namespace kiloloop
