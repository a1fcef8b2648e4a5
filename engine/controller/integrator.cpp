#include "controller/integrator.h"

#include <algorithm>

namespace kiloloop {

Integrator::Integrator(std::shared_ptr<const Basis> basis, std::vector<ModeTerms> terms, double leak)
    : m_basis(std::move(basis)), m_leak(leak), m_coefficients(terms.size()), m_terms(std::move(terms)) {}

std::span<const ModeTerms> Integrator::terms() noexcept {
    const double kept = 1 - m_leak;
    for (std::size_t mode = 0; mode < m_terms.size(); ++mode)
        m_terms[mode].held = static_cast<float>(kept * m_coefficients[mode]);
    return m_terms;
}

void Integrator::assign(std::span<const float> coefficients) noexcept {
    std::ranges::copy(coefficients, m_coefficients.begin());
}

void Integrator::clear() noexcept {
    std::ranges::fill(m_coefficients, 0);
}

void Integrator::addActuator(std::size_t actuator, float movement) noexcept {
    if (movement == 0) return;
    if (m_basis->modes()) return m_basis->modes()->addActuator(actuator, movement, m_coefficients);
    m_coefficients[actuator] += movement;
}

void Integrator::applyLimits() noexcept {
    for (std::size_t mode = 0; mode < m_terms.size(); ++mode)
        m_coefficients[mode] = m_terms[mode].limit.clip(m_coefficients[mode]);
}

void Integrator::project(std::span<const float> mirror, const float* offset, Bounds stroke) noexcept {
    clear();
    for (std::size_t actuator = 0; actuator < mirror.size(); ++actuator) {
        if (std::isfinite(mirror[actuator])) addActuator(actuator, stroke.clip(mirror[actuator]) - offset[actuator]);
    }
    applyLimits();
}

void Integrator::unwind(std::span<const float> wanted, const float* offset, std::span<const float> given) noexcept {
    for (std::size_t actuator = 0; actuator < given.size(); ++actuator) {
        const float excess = given[actuator] - (wanted[actuator] + offset[actuator]);
        // Set rather than corrected where it can be: a huge value less a huge excess would leave only rounding.
        if (excess != 0 && !m_basis->modes()) m_coefficients[actuator] = given[actuator] - offset[actuator];
        if (m_basis->modes()) addActuator(actuator, excess);
    }
    applyLimits();
}

} // namespace kiloloop
