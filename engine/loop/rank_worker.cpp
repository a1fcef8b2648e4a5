#include "loop/rank_worker.h"

#include "core/text.h"
#include "core/threads.h"
#include "ranks/ranks.h"
#include "sensor/sensor_reconstructor.h"

#include <unistd.h>

namespace kiloloop {
namespace {

using namespace rank_protocol;

constexpr Duration kMaintainPeriod = 20ms;
/// MPI can only be polled.
constexpr Duration kRequestLook = 2ms;
constexpr Duration kPieceLook = 50us;
/// Rank 0 sets its clock by the quickest heartbeat, so one is looked for often while it is due.
constexpr Duration kHeartbeatLook = 300us;
/// A longer partition cannot be told from the death of rank 0.
constexpr Duration kMaxSilence = 60s;
constexpr Duration kMaxReply = 10s;

template <typename Reply>
Message accepted(const Reply& reply) {
    return Packer::pack(std::optional<Refusal>{}, reply);
}

} // namespace

RankWorker::RankWorker(std::shared_ptr<Transport> transport, StreamFolder folder)
    : m_transport(std::move(transport)), m_folder(std::move(folder)), m_requests(*m_transport, 0, kRequestTag),
      m_heartbeats(std::bind_front(&RankWorker::answerHeartbeats, this)) {
    requireKnownSemaphores();
    tuneThread(m_heartbeats, "kl-rank");
}

void RankWorker::run(const std::function<bool()>& due) {
    while (!due() && maintain()) {
        for (const Instant end = Clock::now() + kMaintainPeriod; Clock::now() < end;) {
            if (std::optional<MessagePipe::Numbered> request = m_requests.poll()) {
                const Message reply = answer(std::move(request->message));
                const Instant deadline = Clock::now() + kMaxReply;
                std::ignore = m_requests.send(request->number, reply, [&] { return due() || Clock::now() > deadline; });
            }
            std::this_thread::sleep_for(m_requests.midMessage() ? kPieceLook : kRequestLook);
        }
    }
}

Message RankWorker::answer(Message request) {
    try {
        Unpacker unpacker{request};
        if (unpacker.take<std::uint32_t>() != kVersion)
            throw SetupError{"It runs another version of kiloloop.", "Install the same on every host."};
        const auto kind = unpacker.take<Request>();
        if (kind == Request::Look)
            return accepted(InputFormat::of({m_folder, unpacker.take<std::string>(), Stream::Access::Look}, 1));
        if (kind == Request::Attach) return accepted(attach(unpacker.take<Attach>()));
        auto toPrepare = unpacker.take<Prepare>();
        request = Message{}; // The columns need not be held three times over.
        return accepted(prepare(std::move(toPrepare)));
    } catch (const std::exception& error) {
        return Packer::pack(std::optional{Refusal{codeOf(error), describe(error)}});
    }
}

InputFormat RankWorker::attach(const Attach& attach) {
    m_served.erase(attach.slot);
    for (const DeviceId& device : attach.devices.devices) device.requirePresent();
    requireTunable(attach.threading.cores, attach.threading.priority);
    auto server = std::make_unique<SensorServer>(*m_transport, m_folder, attach);
    return (m_served[attach.slot] = {attach, std::move(server)}).server->input().format;
}

Placement RankWorker::prepare(Prepare prepare) {
    const auto found =
        std::ranges::find(m_served, prepare.attachment, [](const auto& each) { return each.second.attach.id; });
    if (found == m_served.end()) throw NotReady{"The loop has let go of its camera meanwhile."};
    Served& served = found->second;
    SensorServer& server = *served.server;
    const auto sensor = std::make_shared<const SensorCalibration>(std::move(prepare.sensor));
    const Columns& given = prepare.columns;
    const MvmSpec spec{.matrix = prepare.sameColumns != 0 ? server.columnsOf(prepare.sameColumns)
                                                          : std::make_shared<const Matrix>(Matrix::Source{
                                                                .name = "The matrix",
                                                                .values = given.values,
                                                                .rows = given.rows,
                                                                .columns = sensor->valueShape().elements(),
                                                                .precision = given.precision}),
                       .pixels = sensor->pixels,
                       .alpha = sensor->alpha,
                       .flux = sensor->flux,
                       .source = server.input().source};
    prepare.columns = {};
    const MemberFactory make = std::bind_front(makeSensorReconstructor, std::cref(*sensor), spec);
    Placement placement;
    if (!served.devices || (served.provisional && !prepare.provisional)) {
        served.devices = std::make_unique<DeviceSet>(
            served.attach.devices, spec, make,
            BackendOptions{served.attach.threading.pool(), &server.abandoned(), served.attach.loop});
        served.provisional = prepare.provisional;
        placement.explanation = served.devices->explanation();
    }
    placement.devices = served.devices->devices();
    server.add(prepare.generation,
               {{sensor, server.input(), {}, {}, nullptr}, spec.matrix, make(served.devices->members(0))});
    return placement;
}

bool RankWorker::maintain() {
    std::unique_lock lock{m_mutex};
    const Heartbeat last = m_lastHeartbeat;
    lock.unlock();
    const auto wanted = [&](Id id) { return id >= last.nextId || std::ranges::binary_search(last.live, id); };
    std::erase_if(m_served, [&](const auto& each) { return !wanted(each.second.attach.id); });
    std::vector<Trouble> troubles;
    for (const auto& [slot, served] : m_served) {
        served.server->dropUnless(wanted);
        if (std::optional<std::string> fault = served.server->maintain())
            troubles.push_back({served.attach.id, std::move(*fault)});
    }
    lock.lock();
    if (Clock::now() - m_lastHeard > kMaxSilence)
        throw Error{fmt::format("Rank {} has not heard from rank 0 for a minute, and so ends.", m_transport->rank())};
    m_troubles = std::move(troubles);
    return !last.quit;
}

void RankWorker::answerHeartbeats(const std::stop_token& stop) {
    sharpenSleeps();
    MessagePipe pipe{*m_transport, 0, kHeartbeatTag};
    for (Instant due = Clock::now(); !stop.stop_requested();) {
        std::this_thread::sleep_for(
            std::clamp<Duration>(std::chrono::abs(Clock::now() - due) / 8, kHeartbeatLook, kMaintainPeriod));
        const std::optional<MessagePipe::Numbered> heartbeat = pipe.poll();
        if (!heartbeat) continue;
        std::unique_lock lock{m_mutex};
        m_lastHeartbeat = Unpacker{heartbeat->message}.take<Heartbeat>();
        if (m_lastHeartbeat.quit) return;
        m_lastHeard = Clock::now();
        due = m_lastHeard + m_lastHeartbeat.nextIn;
        const Message reply = Packer::pack(HeartbeatReply{Clock::now(), hostName(), getpid(), m_troubles});
        lock.unlock();
        std::ignore = pipe.send(heartbeat->number, reply, [&] { return stop.stop_requested(); });
    }
}

} // namespace kiloloop
