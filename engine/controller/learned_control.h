#pragma once

#include "controller/learning_link.h"

namespace kiloloop {

/// The frame thread's side of tuning. It hands each closed frame to the tuner, puts what that has learned into force,
/// and goes back to the integrator at once if the error then grows. All but the constructor are for that thread.
class LearnedControl {
public:
    explicit LearnedControl(const LawCalibration& calibration);

    const std::shared_ptr<LearningLink>& link() const noexcept { return m_link; }

    /// For a frame that was closed, or stands in for a missed one, once it is the newest of `history`.
    void noteFrame(const ControlHistory& history, bool sound) noexcept;
    /// After the real frames, which `saturated` tells of: makes ready for the next.
    void judgeAndAdvance(std::span<const float> error, bool saturated) noexcept;
    /// Leaves the integrator in force until all that the filters look back on is real again.
    void pause() noexcept { m_pausedFrames = std::max(m_pausedFrames, m_link->calibration().learnedTaps()); }
    /// Frames were missed or rejected, so commands may be late too.
    void noteGap(std::uint64_t frames) noexcept;
    /// Puts the integrator in force, and learning begins afresh. But a late command can upset a sound filter, so where
    /// frames have lately been missed it is first tried once more.
    void fallBack() noexcept;
    void endRun() noexcept;

    /// Null while the integrator is in force.
    const FilterBank* filters() const noexcept {
        return m_law != nullptr && m_law->learned && m_pausedFrames == 0 ? &m_law->filters : nullptr;
    }
    void addDither(std::span<float> held) const noexcept;

private:
    [[nodiscard]] bool errorHasGrown(std::span<const float> error) noexcept;

    std::shared_ptr<LearningLink> m_link;
    /// Null unless the tuner has answered this run.
    const LearnedLaw* m_law = nullptr;
    std::uint64_t m_runs = 0;
    std::uint64_t m_frames = 0;
    std::optional<std::uint64_t> m_lastGap;
    std::size_t m_pausedFrames = 0;
    /// Counts down the frames in which a second upset is not put down to chance.
    std::size_t m_framesOnTrial = 0;
    /// For the next frame, and of the last.
    std::vector<float> m_dither;
    std::vector<float> m_lastDither;
    /// Means over the last few frames: of each error's square over what is expected, and of being saturated.
    std::vector<float> m_excess;
    float m_saturation = 0;
    /// The share of recent frames that were missed or rejected.
    float m_missed = 0;
};

} // namespace kiloloop
