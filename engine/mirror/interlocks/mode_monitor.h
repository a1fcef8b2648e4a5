#pragma once

#include "math/controller.h"

#include <memory>
#include <span>

namespace kiloloop {

/// One frame of a control loop. The sums are of squares, over the modes that have a gain.
struct ControlActivity {
    double residual = 0;
    /// Of the residual less its mean over the last tens of frames.
    double swinging = 0;
    /// Of the residual's change since the frame before.
    double change = 0;
    /// The same over every mode, whatever its gain.
    double changeOfAll = 0;
    double command = 0;
    /// Whether `limit`, `max_step` or the stroke withheld a real part of what the controller asked for.
    bool limited = false;
    /// The share of modes that are at their `limit`.
    double atLimit = 0;
    /// Whether some blocked mode shows signs of the wrong sign, though too few to tell by that mode alone.
    bool suspect = false;
    /// For how many frames a single mode has been diverging, once that is certain; otherwise 0.
    unsigned divergingFor = 0;
};

/// Watches each mode for divergence that is too small a part of the whole to show in the sums. Its methods are fit for
/// the frame path.
///
/// A swing is a run of frames in which the controller pushes a mode one way. In a healthy mode the push falls as the
/// coefficient follows it. With the wrong sign the push grows instead, until something blocks the mode and it sticks
/// there. An unstable mode makes swing after swing into its `limit`, far faster than it moved before.
class ModeMonitor {
public:
    virtual ~ModeMonitor() = default;

    /// For when the coefficients have been set anew.
    virtual void restart(std::span<const float> coefficients) noexcept = 0;
    virtual ControlActivity observeOpen(std::span<const float> residual, std::span<const ModeTerms> terms) noexcept = 0;
    /// `terms` are those that the frame used, and `coefficients` what the mirror got.
    virtual ControlActivity observeClosed(std::span<const float> residual, std::span<const ModeTerms> terms,
                                          std::span<const float> coefficients) noexcept = 0;
};

/// It is built for each instruction set, and this gives the one with the widest vectors that the CPU has.
std::unique_ptr<ModeMonitor> makeModeMonitor(std::size_t modes);

} // namespace kiloloop
