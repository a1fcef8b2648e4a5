#include "sensor/frame_feed.h"

namespace kiloloop {

FrameFeed::FrameFeed(StreamReader& reader, unsigned bands, Counter& missed)
    : m_reader(reader), m_bands(bands), m_missed(missed), m_seen(reader.stream().count()), m_nextFrame(m_seen + 1),
      m_sliceTimes(reader.stream().recordOf(reader.stream().lastSlice()).times),
      m_headerTimes(reader.stream().headerTimes()) {}

Timestamp FrameFeed::acquisitionOf(const FrameBand& last) noexcept {
    const FrameTimes ofSlice = m_reader.stream().recordOf(last.slice).times;
    const FrameTimes ofHeader = m_reader.stream().headerTimes();
    return ofSlice.newSince(std::exchange(m_sliceTimes, ofSlice))
        .completed(ofHeader.newSince(std::exchange(m_headerTimes, ofHeader)))
        .acquired;
}

std::optional<FrameBand> FrameFeed::next(Wait wait) noexcept {
    const std::optional<FramePlace> newest = m_reader.await(m_seen, wait);
    if (!newest) return {};
    if (newest->number == 0) { // The writer has reset its count, and sent nothing.
        m_seen = m_nextBand = 0;
        m_nextFrame = 1;
        return {};
    }
    if (newest->number < m_seen) { // The writer has begun to count afresh.
        m_nextFrame = newest->number - (m_bands > 1 ? newest->slice : 0);
        m_seen = m_nextFrame - 1;
    }
    if (!midFrame()) return begin(*newest);
    const FramePlace place = m_reader.stream().placeOf(m_seen + 1, *newest);
    if (place.slice != m_nextBand) {
        m_cutShort = true;
        skipRest();
        return begin(*newest);
    }
    ++m_seen;
    return FrameBand{
        .slice = place.slice, .index = std::exchange(m_nextBand, (m_nextBand + 1) % m_bands), .count = place.number};
}

std::optional<FrameBand> FrameFeed::begin(FramePlace newest) noexcept {
    const std::size_t band = m_bands > 1 ? newest.slice : 0;
    if (newest.number - m_seen <= band) { // We have given this frame up, or came in the middle of it.
        m_seen = newest.number;
        return {};
    }
    m_seen = newest.number - band;
    if (m_seen > m_nextFrame) m_missed.add((m_seen - m_nextFrame) / m_bands);
    m_nextFrame = m_seen + m_bands;
    m_nextBand = 1 % m_bands;
    return FrameBand{.slice = newest.slice - band, .count = m_seen};
}

void FrameFeed::rewind() noexcept {
    if (!midFrame()) return;
    m_nextFrame -= m_bands;
    m_seen = m_nextFrame - 1;
    m_nextBand = 0;
}

} // namespace kiloloop
