#pragma once

#include "core/event_log.h"
#include "realtime/sensor_server.h"

namespace kiloloop {

/// All that a rank above 0 does: it serves the sensors that rank 0 gives it, from its own stream folder. It reads no
/// configuration and no file, since rank 0 sends each sensor's calibration and columns.
class RankWorker {
public:
    RankWorker(std::shared_ptr<Transport> transport, StreamFolder folder);

    /// Until rank 0 says that it is ending, or `due` does. Throws if rank 0 falls silent for long.
    void run(const std::function<bool()>& due);

private:
    struct Served {
        rank_protocol::Attach attach;
        std::unique_ptr<SensorServer> server;
        std::unique_ptr<DeviceSet> devices;
        bool provisional = false;
    };

    Message answer(Message request);
    InputFormat attach(const rank_protocol::Attach& attach);
    rank_protocol::Placement prepare(rank_protocol::Prepare prepare);
    /// Drops what rank 0 no longer wants, and notes what it should be told. Says whether to go on.
    bool maintain();
    /// On a thread of its own, so that an upload does not make the rank look silent.
    void answerHeartbeats(const std::stop_token& stop);

    std::shared_ptr<Transport> m_transport;
    StreamFolder m_folder;
    MessagePipe m_requests;
    /// By slot.
    std::map<unsigned, Served> m_served;

    std::mutex m_mutex;
    rank_protocol::Heartbeat m_lastHeartbeat;
    Instant m_lastHeard = Clock::now();
    std::vector<rank_protocol::Trouble> m_troubles;
    std::jthread m_heartbeats;
};

} // namespace kiloloop
