#include "ranks/rank_link.h"

#include "core/text.h"
#include "core/threads.h"

#include <algorithm>

namespace kiloloop {
namespace {

using namespace rank_protocol;

constexpr Duration kHeartbeatPeriod = 50ms;
constexpr std::size_t kClockSamples = 40;
/// These come back to back, since the first trips make the connection and say little about the clock.
constexpr std::size_t kFirstSamples = 10;
/// A reply that waits to be seen puts the clock out by half of that time.
constexpr Duration kMinLook = 10us;
constexpr Duration kLookPeriod = 200us;
/// For a rank that keeps its heartbeat, to receive, try and upload the largest matrix.
constexpr Duration kMaxCall = 300s;

} // namespace

RankLink::RankLink(Transport& transport, unsigned rank, EventLog& events)
    : m_transport(transport), m_rank(rank), m_events(events), m_requests(transport, rank, kRequestTag),
      m_heartbeats(transport, rank, kHeartbeatTag), m_thread(std::bind_front(&RankLink::beat, this)) {
    tuneThread(m_thread, "kl-rank");
}

RankStatus RankLink::status() const {
    const std::scoped_lock lock{m_mutex};
    RankStatus status{m_rank, m_lastReply.host, m_lastReply.pid};
    if (silent()) status.silentSeconds = toSeconds(m_unanswered.load());
    if (!m_clockSamples.empty())
        status.roundTripMicroseconds =
            toMicroseconds(std::ranges::min(m_clockSamples, {}, &ClockSample::roundTrip).roundTrip);
    return status;
}

bool RankLink::settled() const {
    const std::scoped_lock lock{m_mutex};
    return m_clockSamples.size() >= kFirstSamples;
}

std::shared_ptr<const RankLink::Lease> RankLink::lease(bool withSlot) {
    const std::scoped_lock lock{m_mutex};
    Lease made{m_nextId++};
    m_live.insert(made.id);
    while (withSlot && !m_slots.insert(made.slot).second) ++made.slot;
    return {new Lease{made}, [this, withSlot](const Lease* ended) {
                const std::unique_ptr<const Lease> owned{ended};
                const std::scoped_lock ending{m_mutex};
                m_live.erase(ended->id);
                if (withSlot) m_slots.erase(ended->slot);
            }};
}

void RankLink::endEarly(const Lease& lease) noexcept {
    const std::scoped_lock lock{m_mutex};
    m_live.erase(lease.id);
}

std::optional<Trouble> RankLink::troubleOf(const Lease& attachment) const {
    const std::scoped_lock lock{m_mutex};
    const auto found = std::ranges::find(m_lastReply.troubles, attachment.id, &Trouble::attachment);
    return found != m_lastReply.troubles.end() ? std::optional{*found} : std::nullopt;
}

Message RankLink::exchange(const Message& request, const std::atomic<bool>& abandoned) {
    const Instant deadline = Clock::now() + kMaxCall;
    const auto givesUp = [&] { return silent() || abandoned || Clock::now() > deadline; };
    std::unique_lock lock{m_calling, std::defer_lock};
    while (!givesUp() && !lock.try_lock()) std::this_thread::sleep_for(kLookPeriod);
    for (bool sent = lock && m_requests.send(++m_calls, request, givesUp); sent && !givesUp();
         std::this_thread::sleep_for(kLookPeriod)) {
        // The reply to a call that was given up may come first.
        if (std::optional<MessagePipe::Numbered> reply = m_requests.poll(); reply && reply->number == m_calls)
            return std::move(reply->message);
    }
    refuseAsSilent();
}

void RankLink::refuseAsSilent() const {
    throw NotReady{fmt::format("Rank {} does not answer.", m_rank), "Check its host and the network."};
}

void RankLink::throwIfRefused(const std::optional<Refusal>& refusal) const {
    if (!refusal) return;
    const std::string text = fmt::format("Rank {}: {}", m_rank, refusal->text);
    if (refusal->code == ErrorCode::NotReady) throw NotReady{text};
    if (refusal->code == ErrorCode::Invalid) throw SetupError{text};
    throw Error{text};
}

Heartbeat RankLink::nextHeartbeat() const {
    const std::scoped_lock lock{m_mutex};
    return {{m_live.begin(), m_live.end()}, m_nextId, m_clockSamples.size() >= kFirstSamples ? kHeartbeatPeriod : 0ns};
}

// One is on its way at a time, so that none pile up behind a partition.
void RankLink::beat(const std::stop_token& stop) {
    sharpenSleeps();
    const auto givesUp = [&] {
        watchForSilence();
        return stop.stop_requested();
    };
    for (std::uint64_t number = 1; !givesUp(); ++number) {
        const Heartbeat heartbeat = nextHeartbeat();
        const Instant asked = Clock::now();
        std::optional<MessagePipe::Numbered> reply;
        for (bool sent = m_heartbeats.send(number, Packer::pack(heartbeat), givesUp); sent && !givesUp();
             std::this_thread::sleep_for(
                 std::clamp<Duration>((Clock::now() - asked) / 16, kMinLook, kHeartbeatPeriod))) {
            reply = m_heartbeats.poll();
            if (reply) break;
        }
        if (!reply) return;
        noteReply(Unpacker{reply->message}.take<HeartbeatReply>(), asked, Clock::now());
        std::this_thread::sleep_for(heartbeat.nextIn);
    }
}

// The quickest trip says most about the other clock, as in NTP.
void RankLink::noteReply(HeartbeatReply reply, Instant asked, Instant answered) {
    const std::scoped_lock lock{m_mutex};
    if (m_clockSamples.size() == kClockSamples) m_clockSamples.pop_front();
    m_clockSamples.push_back({answered - asked, reply.time - (asked + (answered - asked) / 2)});
    m_clockOffset = std::ranges::min(m_clockSamples, {}, &ClockSample::roundTrip).offset;
    m_lastReply = std::move(reply);
    m_unanswered = 0ns;
}

void RankLink::watchForSilence() {
    const Instant look = Clock::now();
    m_unanswered = m_unanswered.load() + std::min(look - std::exchange(m_lastLook, look), 2 * kHeartbeatPeriod);
    if (const bool now = silent(); std::exchange(m_toldOfSilence, now) != now) {
        m_events.add(now ? Severity::Fault : Severity::Info, "engine",
                     fmt::format("The process of rank {}, on host \"{}\", {}.", m_rank, printable(status().host),
                                 now ? "has fallen silent" : "answers again"));
    }
}

} // namespace kiloloop
