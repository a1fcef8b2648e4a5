#pragma once

#include "math/controller.h"

#include <span>
#include <vector>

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

/// Watches each mode for divergence that is too small a part of the whole to show in the sums.
///
/// A swing is a run of frames in which the controller pushes a mode one way. In a healthy mode the push falls as the
/// coefficient follows it. With the wrong sign the push grows instead, until something blocks the mode and it sticks
/// there. An unstable mode makes swing after swing into its `limit`, far faster than it moved before.
class ModeMonitor {
public:
    explicit ModeMonitor(std::size_t modes) : m_groups((modes + kLanes - 1) / kLanes) {}

    /// All that follows is fit for the frame path. This is for when the coefficients have been set anew.
    void restart(std::span<const float> coefficients) noexcept;
    ControlActivity observeOpen(std::span<const float> residual, std::span<const ModeTerms> terms) noexcept;
    /// `terms` are those that the frame used, and `coefficients` what the mirror got.
    ControlActivity observeClosed(std::span<const float> residual, std::span<const ModeTerms> terms,
                                  std::span<const float> coefficients) noexcept;

    /// Modes are watched several at a time and without branches, since noise makes every branch unpredictable.
    static constexpr std::size_t kLanes = 4;
    using Floats = float __attribute__((vector_size(kLanes * sizeof(float))));
    using Mask = int __attribute__((vector_size(kLanes * sizeof(int))));

private:
    struct Swings {
        void begin(Mask lanes, Floats coefficient, Floats usual) noexcept;
        void extend(Floats newPush, Floats moved) noexcept;
        /// Whether it is stuck, far from its start, after that share of its push grew on the way there.
        Mask ranAway(Floats coefficient, float share) const noexcept;

        Floats start{};
        /// The mode's usual square of the residual when the swing began.
        Floats usualResidual{};
        Floats push{};
        Floats peakPush{};
        Floats peakResidual{};
        Floats peakChange{};
        /// The coefficient's recent steps, and sums for the slope of the push's growth against them.
        Floats step{};
        Floats growthTimesStep{};
        Floats stepSquares{};
        Floats frames{};
        Floats blockedFrames{};
        Mask hitLimit{};
    };
    /// A series of fast swings into the limit.
    struct Oscillations {
        /// Returns for how many frames it has lasted, once that is long enough; otherwise 0.
        Floats advance(Mask hit, Floats usualChangeNow) noexcept;

        /// From before it began.
        Floats usualChange{};
        Floats frames{};
        Floats framesSinceHit{};
        Floats hits{};
    };
    struct Group {
        /// Returns the change.
        Floats noteResidual(Floats value, float rate) noexcept;

        Floats residual{};
        Floats steadyResidual{};
        Floats coefficient{};
        /// Slow means of the squares of the residual, and of its change.
        Floats usualResidual{};
        Floats usualChange{};
        Swings swings;
        Oscillations oscillations;
    };

    /// Returns the weight of this frame in what is usual.
    float beginFrame(std::span<const float> residual, bool closed) noexcept;

    std::vector<Group> m_groups;
    unsigned m_framesSeen = 0;
};

} // namespace kiloloop
