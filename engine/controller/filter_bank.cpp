#include "controller/filter_bank.h"
#include "mvm/cpu/frame_kernels.h"

namespace kiloloop {

void FilterBank::set(std::size_t mode, const Filter& filter) noexcept {
    for (std::size_t tap = 0; tap < m_taps; ++tap) {
        m_numerators[tap * m_modes + mode] =
            tap < filter.numerator.size() ? static_cast<float>(filter.numerator[tap]) : 0;
        m_denominators[tap * m_modes + mode] =
            tap < filter.denominator.size() ? static_cast<float>(filter.denominator[tap]) : 0;
    }
    m_used = std::max({m_used, filter.numerator.size(), filter.denominator.size()});
}

Filter FilterBank::operator[](std::size_t mode) const {
    Filter filter;
    for (std::size_t tap = 0; tap < m_used; ++tap) {
        filter.numerator.push_back(m_numerators[tap * m_modes + mode]);
        filter.denominator.push_back(m_denominators[tap * m_modes + mode]);
    }
    return filter;
}

void FilterBank::hold(const ControlHistory& history, std::span<float> held) const noexcept {
    std::ranges::fill(held, 0);
    for (std::size_t tap = m_used - 1; tap > 0; --tap) {
        subtractProducts(held, &m_numerators[tap * m_modes], history.errors[tap - 1].data(),
                         &m_denominators[tap * m_modes], history.commands[tap - 1].data());
    }
}

Image FilterBank::imageOf(std::span<const float> taps) const {
    Image image{{m_taps, m_modes}};
    for (std::size_t i = 0; i < taps.size(); ++i) image.values[i % m_modes * m_taps + i / m_modes] = taps[i];
    return image;
}

} // namespace kiloloop
