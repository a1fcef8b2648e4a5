#pragma once

#include "controller/control_law.h"
#include "controller/controller_calibration.h"

namespace kiloloop {

/// A control loop's coefficients. The host keeps them, so a frame that is not used leaves them exactly as they were,
/// on every backend. All but the constructor are for the frame path.
class Controller {
public:
    /// What is still right in `before`, which may be null, is shared with it.
    Controller(const ControllerCalibration& calibration, const Controller* before);

    ControlLaw& law() noexcept { return m_law; }
    const ControlLaw& law() const noexcept { return m_law; }

    const Basis& basis() const noexcept { return *m_basis; }
    double leak() const noexcept { return m_leak; }

    std::span<const float> coefficients() const noexcept { return {m_coefficients.data(), m_terms.size()}; }
    /// For the next frame.
    std::span<const ModeTerms> terms() noexcept;
    /// As they were last given out.
    std::span<const ModeTerms> lastTerms() const noexcept { return m_terms; }

    /// Whether this residual asks one mode alone to move an actuator further than that, which its `limit` would hide.
    [[nodiscard]] bool limitHidesStep(std::span<const float> residual, float step) const noexcept;

    /// Goes that share of the way to `next`.
    void advance(std::span<const float> next, float share = 1) noexcept;
    void clear() noexcept;
    /// Holds coefficients to their modes' limits. Unlike the rest, it is for any thread.
    void clip(std::span<float> coefficients) const noexcept;
    void applyLimits() noexcept { clip(state()); }
    /// Takes back the `excess` that the stroke cut off one actuator, so that the coefficients describe the real mirror.
    /// `own` is what is then left of their part of its command. It costs a pass over the modes.
    void unwind(std::size_t actuator, float excess, float own) noexcept;

private:
    std::span<float> state() noexcept { return {m_coefficients.data(), m_terms.size()}; }

    std::shared_ptr<const Basis> m_basis;
    double m_leak;
    ControlLaw m_law;
    std::vector<ModeTerms> m_terms;
    /// Longer than the modes are many, for vector code to read.
    AlignedVector<float> m_coefficients;
    /// For each mode, the most that a residual of 1 moves an actuator in a frame. Empty where no mode has a limit.
    std::vector<float> m_stepPerResidual;
};

} // namespace kiloloop
