#include "stream/ring_follower.h"

#include <algorithm>

namespace kiloloop {

RingFollower::RingFollower(const Stream& stream, From from)
    : m_stream(stream), m_position(from == From::Oldest ? 0 : stream.count()), m_copy(stream.layout().frameBytes) {}

std::size_t RingFollower::catchUp(const std::function<void(const FollowedFrame&)>& visit, std::size_t most) {
    std::optional<FramePlace> newest;
    if (m_stream.count() == m_position ||
        !pollUntil([&] { return (newest = m_stream.newest()).has_value(); }, 1ms, 5us)) {
        return 0;
    }
    const FramePlace last = newest.value_or(FramePlace{});
    if (last.number < m_position) m_position = 0; // The writer has begun to count afresh.
    m_position = std::max(m_position, last.number - std::min<std::uint64_t>(last.number, m_stream.layout().depth));
    std::size_t visited = 0;
    while (m_position < last.number && visited < most) {
        const FramePlace place = m_stream.placeOf(++m_position, last);
        std::memcpy(m_copy.data(), m_stream.pixels(place.slice), m_copy.size());
        const Timestamp written = m_stream.writtenAt(place);
        const Timestamp acquired = m_stream.acquiredAt(place);
        if (!m_stream.intact(place)) continue;
        visit({place.number, written == Timestamp{} ? Timestamp::now() : written, acquired, m_copy});
        ++visited;
    }
    return visited;
}

} // namespace kiloloop
