#pragma once

#include "law/controller.h"

#include <span>
#include <vector>

namespace kiloloop {

/// One frame of a control loop. The sums are of squares, over the modes that have a gain.
struct ControlActivity {
    double residual = 0;
    /// Of the residual's change since the frame before.
    double change = 0;
    double command = 0;
    /// Whether `limit`, `max_step` or the stroke withheld a real part of what the controller asked for.
    bool limited = false;
    /// The share of modes that are at their `limit`.
    double atLimit = 0;
    /// For how many frames a single mode has been diverging, once that is certain; otherwise 0.
    unsigned divergingFor = 0;
};

/// Watches each mode for divergence that is too small a part of the whole to show in the sums.
///
/// A swing is a run of frames in which the controller pushes a mode one way. In a healthy mode the push falls as the
/// coefficient follows it. With the wrong sign the push grows instead, until something blocks the mode and it sticks
/// there. An unstable mode makes swing after swing into its `limit`, far faster than it moved before.
class ModeMonitor {
public:
    explicit ModeMonitor(std::size_t modes) : m_modes(modes) {}

    /// All that follows is fit for the frame path. This is for when the coefficients have been set anew.
    void restart(std::span<const float> coefficients) noexcept;
    ControlActivity observeOpen(std::span<const float> residual, std::span<const ModeTerms> terms) noexcept;
    /// `terms` are those that the frame used, and `coefficients` what the mirror got.
    ControlActivity observeClosed(std::span<const float> residual, std::span<const ModeTerms> terms,
                                  std::span<const float> coefficients) noexcept;

private:
    struct Swing {
        void extend(float newPush, float moved) noexcept;
        bool ranAway(float coefficient) const noexcept;

        float start = 0;
        /// The mode's usual square of the residual when it began.
        float usualResidual = 0;
        float push = 0;
        float peakPush = 0;
        float peakResidual = 0;
        float peakChange = 0;
        /// The coefficient's recent steps, and sums for the slope of the push's growth against them.
        float step = 0;
        float growthTimesStep = 0;
        float stepSquares = 0;
        unsigned frames = 0;
        unsigned blockedFrames = 0;
        bool hitLimit = false;
    };
    struct Oscillation {
        float usualChange = 0;
        unsigned frames = 0;
        unsigned framesSinceHit = 0;
        unsigned hits = 0;
    };
    struct Mode {
        void noteResidual(float value, float rate, ControlActivity& activity) noexcept;
        void endSwing(Bounds limit) noexcept;
        unsigned oscillatingFor() noexcept;

        float residual = 0;
        float coefficient = 0;
        /// Slow means of the squares of the residual, and of its change.
        float usualResidual = 0;
        float usualChange = 0;
        Swing swing;
        Oscillation oscillation;
    };

    float learningRate(bool closed) const noexcept;
    void begin(std::span<const float> residual) noexcept;

    std::vector<Mode> m_modes;
    unsigned m_framesSeen = 0;
};

} // namespace kiloloop
