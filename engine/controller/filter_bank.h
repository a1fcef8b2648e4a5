#pragma once

#include "controller/filter.h"
#include "controller/modal_history.h"
#include "image/image.h"

namespace kiloloop {

/// A filter for each mode, laid out so that all are worked out together.
class FilterBank {
public:
    FilterBank(std::size_t modes, std::size_t taps)
        : m_modes(modes), m_taps(taps), m_numerators(modes * taps), m_denominators(modes * taps) {}

    std::size_t taps() const noexcept { return m_taps; }
    void set(std::size_t mode, const Filter& filter) noexcept;
    Filter operator[](std::size_t mode) const;
    bool operator==(const FilterBank&) const = default;

    /// The next command is `held - gain m`. These two are fit for the frame path.
    std::span<const float> gains() const noexcept { return std::span{m_numerators}.first(m_modes); }
    void hold(const ControlHistory& history, std::span<float> held) const noexcept;

    /// A list of taps for each mode.
    Image numerators() const { return imageOf(m_numerators); }
    Image denominators() const { return imageOf(m_denominators); }

private:
    Image imageOf(std::span<const float> taps) const;

    std::size_t m_modes;
    std::size_t m_taps;
    /// Each tap of every mode, one tap after another.
    AlignedVector<float> m_numerators;
    AlignedVector<float> m_denominators;
    /// The most taps that any filter has had so far.
    std::size_t m_used = 1;
};

} // namespace kiloloop
