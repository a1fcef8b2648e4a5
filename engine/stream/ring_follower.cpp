#include "stream/ring_follower.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// Some writers move `cnt1` a moment after `cnt0`.
constexpr Duration kCountersSettle = 20ms;

std::optional<FramePlace> awaitNewest(const Stream& stream) {
    std::optional<FramePlace> newest;
    pollUntil([&] { return (newest = stream.newest()).has_value(); }, 1ms, 5us);
    return newest;
}

} // namespace

RingFollower::RingFollower(const Stream& stream, From from)
    : m_stream(stream), m_depth(stream.layout().depth), m_copy(stream.layout().frameBytes),
      m_trustsCounters(from == From::Oldest), m_records(stream.layout().hasSliceRecords ? m_depth : 0) {
    const FramePlace newest = awaitNewest(stream).value_or(FramePlace{stream.count(), stream.lastSlice()});
    if (from == From::Oldest) {
        m_anchor = stream.placeOf(newest.number - std::min<std::uint64_t>(newest.number, m_depth), newest);
    } else if (from == From::Start || newest.number == 0) {
        m_anchor = startOf(newest);
    } else {
        m_anchor = m_visited = newest;
        m_headerTimes = stream.headerTimes();
        std::memcpy(m_copy.data(), stream.pixels(newest.slice), m_copy.size());
        for (std::size_t slice = 0; slice < m_records.size(); ++slice) {
            const SliceRecord record = stream.recordOf(slice);
            const bool meanwhile = record.number > newest.number && record.number <= stream.count() + 1;
            if (!meanwhile) m_records[slice] = record;
        }
    }
}

std::uint64_t RingFollower::unvisited() const {
    return std::max(m_published, m_visited.number) - m_visited.number;
}

// A new ring's first frame goes to slice 0, or for some writers to slice 1.
FramePlace RingFollower::startOf(FramePlace later) const {
    return {0, later.number != 0 && m_stream.placeOf(0, later).slice == 0 ? 0 : m_depth - 1};
}

bool RingFollower::inStep(FramePlace from, FramePlace to) const {
    return to.number >= from.number && (to.number - from.number) % m_depth == distance(from.slice, to.slice);
}

std::vector<FramePlace> RingFollower::following(FramePlace from, FramePlace newest) const {
    std::vector<FramePlace> places;
    for (std::uint64_t number = std::max(from.number, newest.number - std::min<std::uint64_t>(newest.number, m_depth));
         number < newest.number;) {
        places.push_back(m_stream.placeOf(++number, newest));
    }
    return places;
}

std::vector<FramePlace> RingFollower::dueByRecords(FramePlace newest) {
    const FramePlace anchor = std::exchange(m_anchor, newest);
    if (!inStep(anchor, newest) || m_stream.recordOf(anchor.slice) != m_records[anchor.slice])
        return searchRecords(newest);
    std::vector<FramePlace> due = following(anchor, newest);
    const bool asExpected = std::ranges::all_of(
        due, [&](FramePlace place) { return m_stream.recordOf(place.slice).number == place.number; });
    return asExpected ? due : searchRecords(newest);
}

std::vector<FramePlace> RingFollower::searchRecords(FramePlace newest) const {
    std::vector<FramePlace> due;
    for (std::size_t slice = 0; slice < m_depth; ++slice) {
        const SliceRecord record = m_stream.recordOf(slice);
        const bool sinceTheLook = record.number > newest.number && record.number <= m_stream.count() + 1;
        if (record != m_records[slice] && record.number != 0 && !sinceTheLook) due.push_back({record.number, slice});
    }
    std::ranges::sort(due, {}, &FramePlace::number);
    const bool countedUp =
        due.empty() || (due.front().number > m_visited.number && due.back().number <= newest.number &&
                        std::ranges::adjacent_find(due, {}, &FramePlace::number) == due.end());
    if (countedUp) return due;
    // Numbers give no order once the counter has gone back. The times are copied, since the writer goes on.
    std::vector<std::pair<double, std::size_t>> ages(m_depth);
    for (const FramePlace place : due)
        ages[place.slice] = {m_stream.recordOf(place.slice).times.written.inSeconds(),
                             distance((newest.slice + 1) % m_depth, place.slice)};
    std::ranges::sort(due, {}, [&](FramePlace place) { return ages[place.slice]; });
    return due;
}

std::vector<FramePlace> RingFollower::dueByCounters(FramePlace newest) {
    std::vector<FramePlace> due;
    if (newest.number == m_anchor.number) return due;
    if (!inStep(m_anchor, newest)) {
        if (!m_unconfirmed || !inStep(*m_unconfirmed, newest)) {
            m_unconfirmed = newest;
            m_unconfirmedSince = Clock::now();
        }
        const bool settled =
            m_unconfirmed->number != newest.number || Clock::now() - m_unconfirmedSince > kCountersSettle;
        if (!settled && m_depth > 1) return due;
        const bool fromStart = m_anchor.number == 0 && inStep(startOf(newest), newest);
        // Of what came before that, neither the numbers nor the slices are known.
        m_anchor = fromStart ? startOf(newest) : *m_unconfirmed;
        if (m_anchor.number != 0) due.push_back(m_anchor);
    }
    m_unconfirmed.reset();
    // A counter that has jumped by whole turns of the ring looks just like a writer that has lapped us.
    const bool lapped = newest.number - m_anchor.number >= m_depth && !std::exchange(m_trustsCounters, false);
    std::ranges::copy(lapped ? std::vector{newest} : following(m_anchor, newest), std::back_inserter(due));
    m_trustsCounters = false;
    m_anchor = newest;
    return due;
}

// The same pixels in the same slice mean that the counter moved with no new frame.
bool RingFollower::repeatsLastVisited(FramePlace place) const {
    const bool simplyNext = m_depth == 1 && place.number == m_visited.number + 1;
    return place.slice == m_visited.slice && m_visited.number != 0 && !simplyNext &&
           std::memcmp(m_copy.data(), m_stream.pixels(place.slice), m_copy.size()) == 0;
}

bool RingFollower::copy(FramePlace place, const SliceRecord& record) {
    const bool byRecord = record.number != 0 && m_depth > 1;
    if (byRecord ? record.number != place.number : repeatsLastVisited(place)) return false;
    std::memcpy(m_copy.data(), m_stream.pixels(place.slice), m_copy.size());
    std::atomic_thread_fence(std::memory_order_acquire); // The pixels were read before what follows.
    if (byRecord) {
        const bool inHand = m_stream.beingWritten() && distance(m_stream.lastSlice(), place.slice) == 1;
        return !inHand && m_stream.recordOf(place.slice) == record && !m_stream.disturbed();
    }
    // Each counter may be one ahead of the other for a moment. Any more, and the writer has gone to another slice.
    const std::uint64_t later = m_stream.count() - place.number;
    const std::size_t skew = distance((place.slice + later) % m_depth, m_stream.lastSlice());
    return m_stream.intact(place) && (skew == 0 || ((skew == 1 || skew == m_depth - 1) && later + 2 < m_depth));
}

std::size_t RingFollower::catchUp(const Visitor& visit, std::size_t most) {
    if (!m_stream.disturbed()) m_published = m_stream.count();
    const bool still = m_stream.count() == m_anchor.number && m_stream.lastSlice() == m_anchor.slice;
    const std::optional<FramePlace> newest = still || m_stream.disturbed() ? std::nullopt : awaitNewest(m_stream);
    if (!newest) return 0;
    const FrameTimes header = m_stream.headerTimes();
    const bool headerIsNewest = !m_stream.beingWritten() && m_stream.count() == newest->number;
    const bool hasRecords = m_depth > 1 && m_stream.recordOf(newest->slice).number != 0;
    const std::vector<FramePlace> due = hasRecords ? dueByRecords(*newest) : dueByCounters(*newest);
    if (due.empty()) return 0;
    const FrameTimes ofHeader = headerIsNewest ? header.newSince(std::exchange(m_headerTimes, header)) : FrameTimes{};

    std::size_t visited = 0;
    for (auto place = due.begin(); place != due.end() && visited < most; ++place) {
        const SliceRecord record = m_stream.recordOf(place->slice);
        if (!copy(*place, record)) continue;
        const FrameTimes before =
            m_records.empty() ? FrameTimes{} : std::exchange(m_records[place->slice], record).times;
        const std::uint64_t last = std::exchange(m_visited, *place).number;
        FollowedFrame frame{place->number, record.times.newSince(before).completed(ofHeader), m_copy};
        frame.counterWentBack = place->number <= last;
        // A counter that is nearer 0 than where it was is taken to have begun afresh.
        const bool restarted =
            frame.counterWentBack && 2 * place->number <= last && (!hasRecords || due.size() + 1 >= m_depth);
        frame.lostBefore = restarted ? place->number - 1 : frame.counterWentBack ? 0 : place->number - last - 1;
        visit(frame);
        ++visited;
    }
    return visited;
}

} // namespace kiloloop
