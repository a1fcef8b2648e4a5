#include "record/stream_tap.h"

#include "core/error.h"
#include "stream/create_stream.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// A file is whole or absent, so this is also the most that a crash can lose.
constexpr Duration kMaxCubeDuration = 2s;
constexpr std::size_t kMaxCubeBytes = std::size_t{64} << 20;
constexpr std::size_t kDeepEnoughToPoll = 512;
constexpr Duration kPollPeriod = 5ms;

std::shared_ptr<const Stream> openUsable(const StreamFolder& folder, const std::string& name, Slicing slicing) {
    auto stream = std::make_shared<const Stream>(folder, name, Stream::Access::Look, slicing);
    stream->requireUsable();
    return stream;
}

} // namespace

StreamTap::StreamTap(const StreamFolder& folder, const std::string& name, Slicing slicing, Listener listener)
    : m_name(name), m_slicing(slicing), m_listener(std::move(listener)), m_latest(openUsable(folder, name, slicing)) {
    begin(m_latest, RingFollower::From::Now);
}

void StreamTap::begin(std::shared_ptr<const Stream> stream, RingFollower::From from) {
    m_follower.emplace(*stream, from);
    m_stream = std::move(stream);
    const StreamLayout& layout = m_stream->layout();
    m_cube = {.stream = m_name, .frameShape = layout.frameShape(), .type = layout.type, .lost = m_cube.lost};
    m_isTelemetry = m_stream->keyword(kRoleKeyword) == kTelemetryRole;
    m_reader.reset();
    try {
        if (!m_isTelemetry || layout.depth < kDeepEnoughToPoll) m_reader.emplace(m_stream->folder(), m_name);
    } catch (const SetupError&) { // NOLINT(bugprone-empty-catch): without leave to write, it is polled.
    }
}

void StreamTap::lookForSuccessor() {
    const std::scoped_lock lock{m_mutex};
    try {
        if (m_latest->stale()) m_successors.push_back(m_latest = openUsable(m_latest->folder(), m_name, m_slicing));
    } catch (const SetupError&) { // NOLINT(bugprone-empty-catch): it is not back yet.
    }
}

void StreamTap::mark(std::optional<Mark>& which) {
    const std::scoped_lock lock{m_mutex};
    which = {m_latest->inode(), m_latest->count()};
}

bool StreamTap::betweenMarks(std::uint64_t number) {
    const std::scoped_lock lock{m_mutex};
    const std::uint64_t inode = m_stream->inode();
    if (m_start && m_start->inode == inode && number <= m_start->count) return false;
    m_start.reset();
    return !m_end || m_end->inode != inode || number <= m_end->count;
}

std::shared_ptr<const Stream> StreamTap::takeSuccessor() {
    const std::scoped_lock lock{m_mutex};
    if (std::ranges::none_of(m_successors, [](const auto& stream) { return stream->count() != 0; })) return nullptr;
    std::shared_ptr<const Stream> next = std::move(m_successors.front());
    m_successors.pop_front();
    return next;
}

std::size_t StreamTap::collect(std::size_t most) {
    const Instant now = Clock::now();
    if (now - m_cubeBegun > kMaxCubeDuration && !m_cube.counts.empty()) flush();
    if (m_reader && !m_stream->disturbed()) {
        m_reader->await(m_follower->position(), {kPollPeriod});
        if (m_reader->postsWithoutCounting() && !std::exchange(m_warnedOfPosts, true))
            m_listener.notice("is posted without adding to cnt0, so its frames are not seen");
    } else {
        std::this_thread::sleep_for(
            m_stream->layout().depth < kDeepEnoughToPoll && !m_stream->disturbed() ? 50us : kPollPeriod);
    }
    if (now > m_nextCheck) {
        m_nextCheck = now + 20ms;
        lookForSuccessor();
    }
    std::size_t taken = 0;
    while (std::shared_ptr<const Stream> next = takeSuccessor()) {
        taken += drain(most - taken);
        if (taken == most) return taken;
        countLost(m_follower->unvisited());
        if (!m_cube.counts.empty()) flush();
        begin(std::move(next), RingFollower::From::Start);
        if (!m_isTelemetry) m_listener.notice("was made anew, and is recorded from its start");
    }
    return taken + drain(most - taken);
}

std::size_t StreamTap::drain(std::size_t most) {
    return m_follower->catchUp(
        [this](const FollowedFrame& frame) {
            if (!betweenMarks(frame.number)) return;
            if (frame.counterWentBack) m_listener.notice("has a counter that went back, so its frames' numbers repeat");
            if (m_cube.pixels.size() >= kMaxCubeBytes) flush();
            countLost(frame.lostBefore);
            if (m_cube.counts.empty()) {
                m_cubeBegun = Clock::now();
                // Only pages that are used cost anything, and growing would stall us for the length of a copy.
                m_cube.pixels.reserve(kMaxCubeBytes + frame.pixels.size());
            }
            m_cube.add(frame, m_isTelemetry ? std::vector<StreamKeyword>{} : m_stream->keywords());
        },
        most);
}

void StreamTap::countLost(std::uint64_t frames) {
    m_cube.lost += frames;
    if (frames != 0) m_listener.gap(frames);
}

void StreamTap::finish(bool countRest) {
    // With an end marked, what has been published since is not missed.
    if (countRest && betweenMarks(m_follower->position() + 1)) countLost(m_follower->unvisited());
    flush();
}

void StreamTap::flush() {
    m_listener.cubeFull(
        std::exchange(m_cube, {.stream = m_name, .frameShape = m_cube.frameShape, .type = m_cube.type}));
}

} // namespace kiloloop
