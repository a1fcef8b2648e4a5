#pragma once

#include "mirror/loop_switch.h"
#include "realtime/pipeline.h"
#include "realtime/wait_planner.h"
#include "sensor/averager.h"

namespace kiloloop {

/// What a loop's frame thread does, turn after turn. It never allocates or logs, and takes no lock but a combiner's. It
/// counts what goes wrong, and halts if it cannot go on. Unless a method says otherwise, it is for that thread.
class FramePath {
public:
    /// The longest that a turn waits, unless the loop is idle.
    static constexpr Duration kMaxWait = WaitPlanner::kMaxWait;

    FramePath(LoopSwitch& loopSwitch, WaitPlanner& waits) : m_switch(loopSwitch), m_waits(waits) {}
    virtual ~FramePath() = default;

    /// A pipeline comes into force, in place of `last`, which is null for the first. `end` follows the last turn.
    virtual void begin(Pipeline& pipeline, Pipeline* last) noexcept = 0;
    virtual void end(Pipeline& pipeline) noexcept = 0;
    /// Waits for a frame or a band, and deals with it.
    virtual void turn(Pipeline& pipeline) noexcept = 0;
    /// Whether some bands of a frame have yet to come.
    virtual bool midFrame() const noexcept { return false; }
    /// Runs a request between two turns.
    virtual void serve(const std::function<void()>& request) noexcept { request(); }
    /// One for each sensor, any of which may be null, or else none. They are shown the coming frames.
    virtual void average(std::span<Averager* const> /*averagers*/) noexcept {}

    /// Any thread. Ends the wait in progress.
    virtual void interrupt() noexcept = 0;
    /// Any thread. Why it has given up, if it has.
    std::optional<OpenReason> halted() const noexcept {
        const OpenReason reason = m_halt.load();
        return reason != OpenReason::None ? std::optional{reason} : std::nullopt;
    }
    /// Any thread, once it has halted for a device's fault.
    std::string fault() const { return halted() == OpenReason::DeviceFault ? m_fault : ""; }

protected:
    void halt(OpenReason reason, const char* fault = "") noexcept {
        m_fault = fault;
        m_switch.open(reason);
        m_switch.endReturn();
        m_halt = reason;
    }
    LoopSwitch& loopSwitch() const noexcept { return m_switch; }
    [[nodiscard]] Wait planWait(Instant now, bool midFrame) const noexcept {
        return m_waits.next(now, midFrame, m_switch.driving());
    }
    void noteArrival(Instant arrived) const noexcept { m_waits.noteArrival(arrived); }

private:
    LoopSwitch& m_switch;
    WaitPlanner& m_waits;
    /// `None` while all is well.
    std::atomic<OpenReason> m_halt{OpenReason::None};
    const char* m_fault = "";
};

} // namespace kiloloop
