#pragma once

#include "core/host_memory.h"
#include "stream/stream.h"

#include <functional>

namespace kiloloop {

struct FollowedFrame {
    std::uint64_t number = 0;
    /// Never zero: see `FrameTimes::completed`.
    FrameTimes times;
    std::span<const std::byte> pixels;
    /// Numbers since the last frame visited whose frames were overwritten, or could not be told from others.
    std::uint64_t lostBefore = 0;
    bool counterWentBack = false;
};

/// Visits every frame of a stream once and in order, as far as its ring still holds them and their numbers are certain.
/// Those come from the slices' own records where the writer keeps them, and otherwise from `cnt0` and `cnt1` having
/// moved in step. Claims no semaphore.
class RingFollower {
public:
    enum class From : std::uint8_t {
        /// Whatever the ring holds, even if the numbers are then only likely.
        Oldest,
        /// For a stream that has just been made.
        Start,
        Now
    };
    using Visitor = std::function<void(const FollowedFrame&)>;

    RingFollower(const Stream& stream, From from);

    /// Hands over whole copies of the frames published since the last call, up to `most`. Returns how many.
    std::size_t catchUp(const Visitor& visit, std::size_t most = SIZE_MAX);
    /// The count up to which it has looked.
    std::uint64_t position() const { return m_anchor.number; }
    /// Frames that had been published by the last call, after the last one visited.
    std::uint64_t unvisited() const;

private:
    /// How many slices later one is than another.
    std::size_t distance(std::size_t from, std::size_t to) const { return (to + m_depth - from) % m_depth; }
    FramePlace startOf(FramePlace later) const;
    bool inStep(FramePlace from, FramePlace to) const;
    std::vector<FramePlace> following(FramePlace from, FramePlace newest) const;
    std::vector<FramePlace> dueByRecords(FramePlace newest);
    std::vector<FramePlace> searchRecords(FramePlace newest) const;
    std::vector<FramePlace> dueByCounters(FramePlace newest);
    /// False if the slice did not hold that frame throughout.
    bool copy(FramePlace place, const SliceRecord& record);
    bool repeatsLastVisited(FramePlace place) const;

    const Stream& m_stream;
    std::size_t m_depth;
    /// The newest frame at the last look, and the last one visited, whose pixels `m_copy` holds.
    FramePlace m_anchor;
    FramePlace m_visited;
    AlignedVector<std::byte> m_copy;
    /// Whether a whole ring's worth of counts may be taken for as many frames.
    bool m_trustsCounters;
    /// Where the counters were first seen out of step, and when.
    std::optional<FramePlace> m_unconfirmed;
    Instant m_unconfirmedSince;
    /// Each slice's record as it was when last visited.
    std::vector<SliceRecord> m_records;
    FrameTimes m_headerTimes;
    /// The count when `catchUp` last began.
    std::uint64_t m_published = 0;
};

} // namespace kiloloop
