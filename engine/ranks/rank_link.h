#pragma once

#include "core/event_log.h"
#include "ranks/protocol.h"

#include <deque>
#include <set>
#include <thread>

namespace kiloloop {

struct RankStatus {
    unsigned rank = 0;
    /// Empty until it has first answered.
    std::string host;
    int pid = 0;
    /// How long it has not answered, once that is too long.
    std::optional<double> silentSeconds;
    /// The best of the last two seconds, which includes the time until each end next looks.
    double roundTripMicroseconds = 0;
};

/// Rank 0's link with one other rank: a heartbeat, and requests. Any thread.
class RankLink {
public:
    /// What that rank keeps for us for as long as this lives.
    struct Lease {
        rank_protocol::Id id = 0;
        /// The lowest that is free, if one was asked for.
        unsigned slot = 0;
    };

    static constexpr Duration kSilence = 1s;

    RankLink(Transport& transport, unsigned rank, EventLog& events);

    unsigned rank() const noexcept { return m_rank; }
    Transport& transport() const noexcept { return m_transport; }
    RankStatus status() const;
    /// Whether it has answered often enough for its clock to be known.
    bool settled() const;
    /// Both are fit for the frame path. The second gives a time of that rank's clock on ours.
    [[nodiscard]] bool silent() const noexcept { return m_unanswered.load() > kSilence; }
    Instant ourTime(Instant theirs) const noexcept { return theirs - m_clockOffset.load(); }

    [[noreturn]] void refuseAsSilent() const;

    /// The link must outlive them.
    std::shared_ptr<const Lease> lease(bool withSlot);
    /// Has the rank drop it now, though its slot stays taken.
    void endEarly(const Lease& lease) noexcept;
    std::optional<rank_protocol::Trouble> troubleOf(const Lease& attachment) const;

    /// Waits for the reply. Throws the rank's refusal, or NotReady if it falls silent or `abandoned` is set.
    template <typename Reply>
    Reply call(rank_protocol::Request kind, const auto& body, const std::atomic<bool>& abandoned) {
        const Message reply = exchange(Packer::pack(rank_protocol::kVersion, kind, body), abandoned);
        Unpacker unpacker{reply};
        throwIfRefused(unpacker.take<std::optional<rank_protocol::Refusal>>());
        return unpacker.take<Reply>();
    }

private:
    struct ClockSample {
        Duration roundTrip;
        Duration offset;
    };

    Message exchange(const Message& request, const std::atomic<bool>& abandoned);
    void throwIfRefused(const std::optional<rank_protocol::Refusal>& refusal) const;
    rank_protocol::Heartbeat nextHeartbeat() const;
    void beat(const std::stop_token& stop);
    void noteReply(rank_protocol::HeartbeatReply reply, Instant asked, Instant answered);
    void watchForSilence();

    Transport& m_transport;
    const unsigned m_rank;
    EventLog& m_events;
    /// Since the last reply, less any stall of our own.
    std::atomic<Duration> m_unanswered{};
    std::atomic<Duration> m_clockOffset{};

    std::mutex m_calling;
    MessagePipe m_requests;
    std::uint64_t m_calls = 0;

    mutable std::mutex m_mutex;
    rank_protocol::Id m_nextId = 1;
    std::set<rank_protocol::Id> m_live;
    std::set<unsigned> m_slots;
    rank_protocol::HeartbeatReply m_lastReply;
    std::deque<ClockSample> m_clockSamples;

    /// Only for the thread below.
    MessagePipe m_heartbeats;
    Instant m_lastLook = Clock::now();
    bool m_toldOfSilence = false;
    std::jthread m_thread;
};

} // namespace kiloloop
