#pragma once

#include "controller/law_calibration.h"
#include <atomic>

namespace kiloloop {

/// What a tuner gives the frame thread.
struct LearnedLaw {
    LearnedLaw(std::size_t modes, std::size_t taps)
        : filters(modes, taps), dither(modes), ditherCarry(modes), expectedSquares(modes) {}

    /// The run of frames that it was learned from; it is void once another has begun. 0 for none.
    std::uint64_t run = 0;
    /// False while it has only the dither, and every filter is still the integrator.
    bool learned = false;
    FilterBank filters;
    /// Each command is moved by plus or minus this at random, which shows the optical gain and the true delay.
    std::vector<float> dither;
    /// The share of one frame's dither that the filter would carry into the next, and that is therefore taken back.
    std::vector<float> ditherCarry;
    /// Of the error, with these filters or with the integrator, whichever is larger. 0 for a mode that is not watched.
    std::vector<float> expectedSquares;
};

/// Between a loop's frame thread and its tuner: a queue of frames one way, and the newest law the other. Neither side
/// ever waits.
class LearningLink {
public:
    struct FrameNote {
        /// A run ends when the loop opens or goes back to the integrator.
        std::uint64_t run = 0;
        /// Counts the frames that were offered, so that any that found the queue full are missed.
        std::uint64_t number = 0;
        /// False for a frame that saturated, or that stands in for one that was missed or rejected.
        bool sound = true;
    };
    struct Frame {
        FrameNote note;
        std::span<const float> error;
        std::span<const float> command;
        std::span<const float> dither;
    };

    explicit LearningLink(const LawCalibration& calibration);

    const LawCalibration& calibration() const noexcept { return m_calibration; }

    /// For the frame thread.
    void offer(const Frame& frame) noexcept;
    /// The newest that has been published. It stays as it is until the next call.
    const LearnedLaw& newestLaw() noexcept;

    /// For the tuner. Frames stay until they are dropped.
    std::size_t waiting() const noexcept {
        return m_written.load(std::memory_order_acquire) - m_read.load(std::memory_order_relaxed);
    }
    Frame peek(std::size_t index) const noexcept;
    void drop(std::size_t count) noexcept { m_read.fetch_add(count, std::memory_order_release); }
    /// All of the draft must be written before it is published.
    LearnedLaw& draft() noexcept { return m_laws[m_drafting]; }
    void publish() noexcept { m_drafting = m_spare.exchange(m_drafting | kNew, std::memory_order_acq_rel) & ~kNew; }

    /// The frame thread writes these, and any thread reads. The run in progress, which is 0 while the loop is open, and
    /// how often the loop has gone back to the integrator by itself.
    std::atomic<std::uint64_t> run{0};
    std::atomic<std::uint64_t> fallbacks{0};

private:
    static constexpr unsigned kNew = 4;

    const LawCalibration m_calibration;
    std::vector<FrameNote> m_notes;
    /// For each note, the errors, the commands and the dither.
    AlignedVector<float> m_values;
    std::atomic<std::size_t> m_written{0};
    std::atomic<std::size_t> m_read{0};

    /// One is being drafted, one is in force, and they trade through the third.
    std::array<LearnedLaw, 3> m_laws;
    unsigned m_drafting = 0;
    std::atomic<unsigned> m_spare{1};
    unsigned m_inForce = 2;
};

} // namespace kiloloop
