#include "stream/writer_watch.h"

#include <algorithm>
#include <cmath>

namespace kiloloop {
namespace {

/// Finds any writer of 4 Hz or more.
constexpr Duration kFirstWatch = 300ms;
constexpr Duration kWatchOfRecentWriter = 2500ms;
/// How long a stream must stay still after another program wrote it. It is longer if that writer's rate is unknown.
constexpr Duration kMinRespite = 3s;
constexpr Duration kRespiteOfUnknownRate = 6s;
constexpr int kRespitePeriods = 3;
/// Writes that are further apart have nothing to do with each other.
constexpr Duration kMaxPeriod = 120s;

/// Writers stamp one field or the other, by TAI or by the civil clock.
Duration ageOfStamps(const Stream& stream) {
    double youngest = toSeconds(kMaxPeriod);
    for (const Timestamp stamp : {stream.header().writetime, stream.header().lastaccesstime}) {
        for (const double now : {Timestamp::now().inSeconds(), unixSeconds()})
            youngest = std::min(youngest, std::abs(now - stamp.inSeconds()));
    }
    return fromSeconds(youngest);
}

} // namespace

void WriterWatch::noteWrite(Instant now) {
    const Duration gap = m_writes != 0 ? now - m_lastWrite.value_or(now) : 0ns;
    if (gap > kMaxPeriod) {
        m_writes = 0;
        m_collided = false;
    }
    // It fades, so that one long pause of a quick writer is not taken for its period for ever.
    m_longestGap = m_writes++ != 0 ? std::max(gap, m_longestGap * 7 / 8) : 0ns;
    m_lastWrite = now;
}

void WriterWatch::look(const Stream& stream) {
    const std::scoped_lock lock{m_mutex};
    const Instant now = Clock::now();
    const std::uint64_t count = stream.count();
    const bool known = std::exchange(m_inode, stream.inode()) == stream.inode();
    const bool changed = std::exchange(m_count, count) != count;
    const bool foreign = count != 0 && !stream.lastWrittenByUs();
    if (known) {
        if (changed && foreign) noteWrite(now);
        return;
    }
    m_lastWrite = foreign ? std::optional{now} : std::nullopt;
    m_writes = 0;
    m_longestGap = 0ns;
    m_collided = false;
    m_doubtUntil = foreign && count > 1 ? now + kWatchOfRecentWriter - ageOfStamps(stream) : now;
}

void WriterWatch::noteCollision(const Stream& stream) {
    look(stream);
    const std::scoped_lock lock{m_mutex};
    if (m_writes == 0) noteWrite(Clock::now()); // We have written over its trace.
    m_collided = true;
}

Duration WriterWatch::stillnessNeeded(Purpose purpose) const {
    const std::scoped_lock lock{m_mutex};
    if (!m_lastWrite) return 0ns;
    Instant until = *m_lastWrite + kFirstWatch;
    if (purpose == Purpose::Publishing) {
        until = std::max(until, m_doubtUntil);
        if (m_collided || m_writes > 1)
            until = *m_lastWrite +
                    (m_writes > 1 ? std::max(kMinRespite, kRespitePeriods * m_longestGap) : kRespiteOfUnknownRate);
    } else if (m_writes > 2) {
        until = std::max(until, *m_lastWrite + std::min(2 * m_longestGap, kWatchOfRecentWriter));
    }
    return std::max(until - Clock::now(), 0ns);
}

bool WriterWatch::awaitStillness(const Stream& stream, Purpose purpose) {
    look(stream);
    const Duration needed = stillnessNeeded(purpose);
    if (needed > kWatchOfRecentWriter) return false;
    const std::uint64_t count = stream.count();
    const bool written = pollUntil([&] { return stream.count() != count; }, needed, 1ms);
    if (written) noteCollision(stream);
    return !written;
}

} // namespace kiloloop
