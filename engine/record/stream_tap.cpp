#include "record/stream_tap.h"

#include "core/error.h"

#include <unistd.h>

namespace kiloloop {
namespace {

/// A file is whole or absent, so this is also the most that a crash can lose.
constexpr Duration kLongestCube = 2s;
constexpr std::size_t kLargestCube = std::size_t{64} << 20;
constexpr std::size_t kDeepEnoughToPoll = 512;
constexpr Duration kPollPeriod = 5ms;

} // namespace

StreamTap::StreamTap(StreamFolder folder, std::string name, Listener listener)
    : m_folder(std::move(folder)), m_name(std::move(name)), m_listener(std::move(listener)) {
    open(RingFollower::From::Now);
}

void StreamTap::open(RingFollower::From from) {
    m_reader.reset();
    const Stream& stream = m_stream.emplace(m_folder, m_name, Stream::Access::Look);
    stream.requireUsable();
    if (stream.layout().depth < kDeepEnoughToPoll && access(m_folder.fileOf(m_name).c_str(), W_OK) == 0) {
        m_reader.emplace(m_folder, m_name, WaitMode::Semaphore);
    }
    m_accounted = m_follower.emplace(stream, from).position();
    m_cube = {.stream = m_name, .frameShape = stream.layout().frameShape(), .type = stream.layout().type};
}

std::size_t StreamTap::collect(std::size_t most) {
    const Instant now = Clock::now();
    if (now - m_cubeBegun > kLongestCube) flush();
    if (!m_follower || !m_stream) {
        std::this_thread::sleep_for(kPollPeriod);
        try {
            open(RingFollower::From::Oldest);
            m_listener.remade();
        } catch (const SetupError&) { // NOLINT(bugprone-empty-catch): it is not back yet.
        }
        return 0;
    }
    const bool stale = now > m_nextCheck && m_stream->stale();
    if (now > m_nextCheck) m_nextCheck = now + 20ms;
    if (m_reader) m_reader->await(m_follower->position(), kPollPeriod);
    if (!m_reader) std::this_thread::sleep_for(m_stream->layout().depth < kDeepEnoughToPoll ? 50us : kPollPeriod);
    const std::size_t taken = m_follower->catchUp([this](const FollowedFrame& frame) { take(frame); }, most);
    if (!m_stream->disturbed()) countGapUpTo(m_follower->position());
    if (stale) {
        flush();
        m_follower.reset();
    }
    return taken;
}

void StreamTap::countGapUpTo(std::uint64_t number) {
    if (number > m_accounted) {
        m_cube.lost += number - m_accounted;
        m_listener.gap(number - m_accounted);
    }
    m_accounted = number;
}

void StreamTap::take(const FollowedFrame& frame) {
    countGapUpTo(frame.number - 1);
    m_accounted = frame.number;
    if (m_cube.counts.empty()) {
        m_cubeBegun = Clock::now();
        // Only pages that are used cost anything, and growing would stall us for the length of a copy.
        m_cube.pixels.reserve(kLargestCube + frame.pixels.size());
    }
    m_cube.add(frame);
    if (m_cube.pixels.size() >= kLargestCube) flush();
}

void StreamTap::flush() {
    if (m_cube.counts.empty()) return;
    m_listener.cubeFull(
        std::exchange(m_cube, {.stream = m_name, .frameShape = m_cube.frameShape, .type = m_cube.type}));
}

} // namespace kiloloop
