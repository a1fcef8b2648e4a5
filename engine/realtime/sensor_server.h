#pragma once

#include "ranks/protocol.h"

#include "realtime/wait_planner.h"
#include "sensor/frame_feed.h"
#include "sensor/sensor.h"

#include <map>

namespace kiloloop {

/// On a rank above 0: one sensor's frame thread. It multiplies each frame by the generation that rank 0 has ordered,
/// and sends the partial result there. Every method is for one other thread.
class SensorServer {
public:
    /// One generation, ready on the devices.
    struct Program {
        Sensor sensor;
        std::shared_ptr<const Matrix> columns;
        std::unique_ptr<Reconstructor> reconstructor;
    };

    SensorServer(Transport& transport, const StreamFolder& folder, const rank_protocol::Attach& attach);
    SensorServer(const SensorServer&) = delete;
    SensorServer& operator=(const SensorServer&) = delete;
    ~SensorServer();

    const SensorInput& input() const { return m_input; }
    /// Set once it is stopping, for a wait for a stalled device.
    const std::atomic<bool>& abandoned() const { return m_abandoned; }

    void add(rank_protocol::Id generation, Program program);
    /// Throws if there is no such generation.
    std::shared_ptr<const Matrix> columnsOf(rank_protocol::Id generation) const;
    /// Drops the generations that are no longer wanted, unless they are in force.
    void dropUnless(const std::function<bool(rank_protocol::Id)>& wanted);
    /// Call often. Nothing while all is well; otherwise as `Trouble::fault`.
    std::optional<std::string> maintain();

private:
    struct Generation {
        Program program;
        std::unique_ptr<Sender> partials;
        std::unique_ptr<Sender> details;
    };

    struct Frame {
        FrameBand band;
        Timestamp acquired;
        Instant arrived;
    };

    void run(const std::stop_token& stop) noexcept;
    Wait planWait() noexcept;
    /// Says whether another generation has come into force.
    bool takeOrders() noexcept;
    void process(const Frame& frame) noexcept;
    void send(rank_protocol::Partial partial, const FrameBand& band) noexcept;

    Transport& m_transport;
    const unsigned m_slot;
    SensorInput m_input;
    WaitPlanner m_waits;
    std::atomic<bool> m_abandoned{false};
    /// Null while all is well, and empty if only the stream has changed.
    std::atomic<const char*> m_fault{nullptr};

    /// The frame thread takes the lock only to change generation.
    mutable std::mutex m_mutex;
    std::map<rank_protocol::Id, std::shared_ptr<Generation>> m_generations;

    /// The frame thread's own.
    Counter m_missed;
    std::uint64_t m_missedTold = 0;
    FrameFeed m_feed{m_input.reader, 1, m_missed};
    std::unique_ptr<Receiver> m_orders;
    rank_protocol::Order m_order;
    std::shared_ptr<Generation> m_inForce;
    std::optional<Frame> m_lastFrame;

    std::jthread m_thread;
};

} // namespace kiloloop
