#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <vector>

namespace kiloloop {

/// Axis lengths in FITS order: the first varies fastest.
class Shape {
public:
    Shape() = default;
    Shape(std::initializer_list<std::size_t> axes) : m_axes(axes) {}
    explicit Shape(std::vector<std::size_t> axes) : m_axes(std::move(axes)) {}

    const std::vector<std::size_t>& axes() const noexcept { return m_axes; }
    std::size_t rank() const noexcept { return m_axes.size(); }
    /// 1 beyond the last axis.
    std::size_t operator[](std::size_t axis) const noexcept { return axis < rank() ? m_axes[axis] : 1; }
    /// Saturates rather than overflows, since headers can claim anything.
    std::size_t elements() const noexcept;

    /// Without the axes of length 1.
    Shape squeezed() const;
    Shape withoutSlowest() const;
    /// A stack of `count` such images.
    Shape stacked(std::size_t count) const;
    /// Equal but for axes of length 1; a flat vector fits any image of as many elements.
    bool fits(const Shape& other) const;
    /// Such as "120x120".
    std::string text() const;

    bool operator==(const Shape&) const = default;

private:
    std::vector<std::size_t> m_axes;
};

} // namespace kiloloop
