#pragma once

#include "controller/learned_control.h"
#include "math/controller.h"

namespace kiloloop {

/// All of a controller that needs the past. It is worked out after publishing, and comes down to `c = held - gain m`
/// for the next frame. All but the constructor are for the frame path.
class ControlLaw {
public:
    struct Frame {
        /// The residual less the setpoint, and what the mirror has once this frame's command is on it.
        std::span<const float> error;
        std::span<const float> command;
        bool closed = false;
        bool saturated = false;
        /// Frames since the last one that were missed or rejected.
        std::uint64_t gap = 0;
    };

    /// It shares the past with `before`, which is null unless it has the same modes. If `samePlant` is false, what that
    /// has learned is void.
    ControlLaw(LawCalibration calibration, const ControlLaw* before, bool samePlant);

    const LawCalibration& calibration() const noexcept { return m_calibration; }
    /// Null without tuning.
    std::shared_ptr<LearningLink> link() const { return m_learned ? m_learned->link() : nullptr; }

    /// As it takes the place of `before`, with the same modes.
    void follow(const ControlLaw& before, std::span<const float> command) noexcept;
    /// As if the mirror had always held that, with no error.
    void restart(std::span<const float> command) noexcept;
    /// After `zero`, which the frames on their way have yet to show.
    void forgetSteps(std::span<const float> command) noexcept;
    /// For each step of a closed loop, which with `every` is not each frame.
    void noteStep(std::span<const float> error, std::span<const float> command) noexcept;
    /// For each frame that was not rejected, open or closed.
    void noteFrame(const Frame& frame) noexcept;
    /// A frame asked for far too large a step.
    void noteWildStep() noexcept {
        if (m_learned) m_learned->fallBack();
    }

    /// After `noteFrame`, where the delay is known: what that frame would have measured without the loop's commands.
    void estimateOpenLoop(std::span<const float> residual, std::span<float> estimate) const noexcept;
    /// Sets `held` and `gain`.
    void fill(std::span<const float> command, std::span<ModeTerms> terms) noexcept;

private:
    void standInForMissedFrame(bool extrapolate) noexcept;

    LawCalibration m_calibration;
    /// A given filter goes from step to step, so that a rejected frame changes nothing.
    std::shared_ptr<ControlHistory> m_steps;
    /// The open-loop estimate, and what is learned from it, go by the camera's frames. Null without a delay.
    std::shared_ptr<ControlHistory> m_frames;
    std::shared_ptr<LearnedControl> m_learned;
    AlignedVector<float> m_held;
};

} // namespace kiloloop
