#pragma once

#include "controller/learning_link.h"

#include <utility>

namespace kiloloop {

/// The last few thousand frames of one run of a closed loop, with each mode's values together.
class FrameWindow {
public:
    static constexpr std::size_t kMaxFrames = 4096;

    struct Mode {
        std::span<const float> error;
        std::span<const float> command;
        std::span<const float> dither;
    };

    explicit FrameWindow(std::size_t modes);

    /// Takes all that are waiting. It begins afresh after a break, or a stretch in which many frames were not sound.
    void drain(LearningLink& link);

    std::uint64_t run() const { return m_last.run; }
    std::size_t frames() const { return std::min(m_end - m_begin, kMaxFrames); }
    /// The frames that have come since this was last asked, and are still in the window.
    std::size_t takeNewFrames() { return std::min(std::exchange(m_new, 0), frames()); }
    std::size_t newFrames() const { return std::min(m_new, frames()); }
    /// The oldest first.
    Mode operator[](std::size_t mode) const;

private:
    /// Longer than the window, so that the values are moved down only now and then.
    static constexpr std::size_t kCapacity = kMaxFrames + 1024 + 16;

    void append(const LearningLink& link, std::size_t count);

    std::size_t m_modes;
    /// For each mode, its errors, its commands and its dither.
    AlignedVector<float> m_values;
    std::size_t m_begin = 0;
    std::size_t m_end = 0;
    std::size_t m_new = 0;
    LearningLink::FrameNote m_last;
    /// A running mean of the frames that were not sound.
    double m_unsound = 0;
};

} // namespace kiloloop
