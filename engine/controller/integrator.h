#pragma once

#include "controller/basis.h"
#include "law/controller.h"

namespace kiloloop {

/// A control loop's coefficients. The host keeps them, so a frame that is not used leaves them exactly as they were,
/// on every backend. All but the constructor are for the frame path.
class Integrator {
public:
    /// `terms` gives each mode's gain and limit.
    Integrator(std::shared_ptr<const Basis> basis, std::vector<ModeTerms> terms, double leak);

    std::span<const float> coefficients() const noexcept { return m_coefficients; }
    /// For the next frame.
    std::span<const ModeTerms> terms() noexcept;

    void assign(std::span<const float> coefficients) noexcept;
    void clear() noexcept;
    /// Takes the coefficients that come nearest to what the mirror holds.
    void project(std::span<const float> mirror, const float* offset, Bounds stroke) noexcept;
    /// Takes back what the stroke cut off `wanted + offset`, so that the coefficients describe the real mirror.
    void unwind(std::span<const float> wanted, const float* offset, std::span<const float> given) noexcept;

private:
    void addActuator(std::size_t actuator, float movement) noexcept;
    void applyLimits() noexcept;

    std::shared_ptr<const Basis> m_basis;
    double m_leak;
    std::vector<float> m_coefficients;
    std::vector<ModeTerms> m_terms;
};

} // namespace kiloloop
