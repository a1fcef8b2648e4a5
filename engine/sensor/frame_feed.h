#pragma once

#include "core/counter.h"
#include "mvm/reconstructor.h"
#include "stream/stream_reader.h"

namespace kiloloop {

/// Hands a loop the newest frame, or each band of it in turn, and counts the frames that pass unseen.
/// What was published before it was made is not handed over. For the frame path.
class FrameFeed {
public:
    FrameFeed(StreamReader& reader, unsigned bands, Counter& missed);

    std::optional<FrameBand> next(Wait wait) noexcept;
    /// Once for each frame. Recorded streams are matched by this, so every frame has one, whatever its writer stamps.
    Timestamp acquisitionOf(const FrameBand& last) noexcept;
    bool midFrame() const noexcept { return m_nextBand != 0; }
    /// True, once, after the writer has gone back to the first band in mid-frame.
    [[nodiscard]] bool takeCutShort() noexcept { return std::exchange(m_cutShort, false); }
    /// Gives up the rest of this frame.
    void skipRest() noexcept { m_nextBand = 0; }
    /// Hands this frame's bands over again, from the first.
    void rewind() noexcept;

private:
    std::optional<FrameBand> begin(FramePlace newest) noexcept;

    StreamReader& m_reader;
    unsigned m_bands;
    Counter& m_missed;
    std::uint64_t m_seen;
    /// The number that the first band of the next frame should have.
    std::uint64_t m_nextFrame;
    unsigned m_nextBand = 0;
    bool m_cutShort = false;
    FrameTimes m_sliceTimes;
    FrameTimes m_headerTimes;
};

} // namespace kiloloop
