#pragma once

#include "mvm/matrix.h"

namespace kiloloop {

/// The least-squares way back from a mirror's shape to the coefficients of its modes.
class Projector {
public:
    /// `modes` has a row for each actuator.
    explicit Projector(const Matrix& modes);

    /// Adds what one actuator's movement amounts to. Fit for the frame path.
    void addActuator(std::size_t actuator, float movement, std::span<float> coefficients) const noexcept;

private:
    /// A row of coefficients for each actuator.
    AlignedVector<float> m_inverse;
};

} // namespace kiloloop
