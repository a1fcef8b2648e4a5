#pragma once

#include "core/host_memory.h"
#include <algorithm>
#include <span>

namespace kiloloop {

/// The last few vectors of coefficients. All but the constructor are fit for the frame path.
class ModalHistory {
public:
    ModalHistory(std::size_t modes, std::size_t depth) : m_modes(modes), m_depth(depth), m_values(modes * depth) {}

    std::size_t depth() const noexcept { return m_depth; }
    /// Age 0 is the newest.
    std::span<const float> operator[](std::size_t age) const noexcept {
        return std::span{m_values}.subspan((m_newest + m_depth - age) % m_depth * m_modes, m_modes);
    }

    /// Gives the place of the oldest, which becomes the newest.
    std::span<float> push() noexcept {
        m_newest = (m_newest + 1) % m_depth;
        return std::span{m_values}.subspan(m_newest * m_modes, m_modes);
    }
    void push(std::span<const float> values) noexcept { std::ranges::copy(values, push().begin()); }

    /// As if it had always been those values.
    void fill(std::span<const float> values) noexcept {
        for (std::size_t age = 0; age < m_depth; ++age) push(values);
    }
    void clear() noexcept { std::ranges::fill(m_values, 0); }

private:
    std::size_t m_modes;
    std::size_t m_depth;
    std::size_t m_newest = 0;
    AlignedVector<float> m_values;
};

/// What a controller measured, and what the mirror then really got. A filter keeps no other state, so one can take the
/// place of another at any time, and none winds up.
struct ControlHistory {
    ControlHistory(std::size_t modes, std::size_t depth) : errors(modes, depth), commands(modes, depth) {}

    ModalHistory errors;
    ModalHistory commands;
};

} // namespace kiloloop
