#pragma once

#include "controller/law_calibration.h"
#include "controller/setpoint.h"
#include "math/controller.h"

namespace kiloloop {

/// The controller stage's arithmetic, from measured coefficients to a shape of the mirror. It never changes.
struct ControllerCalibration {
    /// For any mode: those past the last count as the last.
    bool hasNegativeGain(std::size_t mode) const { return negativeGains[std::min(mode, negativeGains.size() - 1)]; }

    std::shared_ptr<const Basis> basis;
    /// Each mode's limit, and the gain on its newest error.
    std::vector<ModeTerms> terms;
    LawCalibration law;
    /// The mean of the modes' leaks.
    double leak = 0;
    /// The frames that are averaged for each step.
    unsigned every = 1;
    SetpointCalibration setpoint;
    /// The sign of each mode's gain, active or not. A gain of 0 keeps the sign that it had.
    std::vector<bool> negativeGains;
};

} // namespace kiloloop
