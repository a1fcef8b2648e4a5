#include "controller/controller.h"

#include "mvm/cpu/frame_kernels.h"

#include <algorithm>
#include <utility>

namespace kiloloop {

namespace {

const ControlLaw* lawOfSameModes(const Basis& basis, const Controller* before) {
    const bool same = before != nullptr && before->basis().modes() == basis.modes() &&
                      before->basis().modeCount() == basis.modeCount();
    return same ? &before->law() : nullptr;
}

} // namespace

Controller::Controller(const ControllerCalibration& calibration, const Controller* before)
    : m_basis(calibration.basis), m_leak(calibration.leak),
      m_law(calibration.law, lawOfSameModes(*m_basis, before), before != nullptr && before->m_basis == m_basis),
      m_terms(calibration.terms), m_coefficients(m_terms.size() + kVectorOverread) {
    if (std::ranges::all_of(m_terms, [](const ModeTerms& mode) { return mode.limit == Bounds{}; })) return;
    for (std::size_t mode = 0; mode < m_terms.size(); ++mode)
        m_stepPerResidual.push_back(m_terms[mode].gain * m_basis->peak(mode));
}

std::span<const ModeTerms> Controller::terms() noexcept {
    m_law.fill(coefficients(), m_terms);
    return m_terms;
}

bool Controller::limitHidesStep(std::span<const float> residual, float step) const noexcept {
    unsigned beyond = 0;
#pragma omp simd reduction(| : beyond)
    for (std::size_t mode = 0; mode < m_stepPerResidual.size(); ++mode)
        beyond |= std::abs(m_stepPerResidual[mode] * residual[mode]) > step ? 1 : 0;
    return beyond != 0;
}

void Controller::advance(std::span<const float> next, float share) noexcept {
#pragma omp simd
    for (std::size_t mode = 0; mode < next.size(); ++mode)
        m_coefficients[mode] = (1 - share) * m_coefficients[mode] + share * next[mode];
}

void Controller::clear() noexcept {
    std::ranges::fill(m_coefficients, 0);
}

void Controller::clip(std::span<float> coefficients) const noexcept {
    for (std::size_t mode = 0; mode < m_terms.size(); ++mode)
        coefficients[mode] = m_terms[mode].limit.clip(coefficients[mode]);
}

void Controller::unwind(std::size_t actuator, float excess, float own) noexcept {
    if (m_basis->modes()) return m_basis->modes()->addActuator(actuator, -excess, state());
    // Set rather than corrected where it can be: a huge value less a huge excess would leave only rounding.
    m_coefficients[actuator] = own;
}

} // namespace kiloloop
