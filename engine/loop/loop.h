#pragma once

#include "core/progress.h"
#include "loop/mirror_commands.h"
#include "loop/supervisor.h"

namespace kiloloop {

/// One loop. Every method is for any thread, returns once it has taken effect, and throws the reason if it is refused.
///
/// It only hands each command to one of two threads. The owner thread alone changes the loop's state, and never does
/// slow work. The worker does that, and gives the owner its results. So neither stopping, closing nor a change of gain
/// ever waits for a matrix to load.
class Loop {
public:
    /// Reads its files and checks all that can be checked without touching a stream. It begins stopped.
    Loop(LoopContext context, const LoopSettings& settings);
    Loop(const Loop&) = delete;
    Loop& operator=(const Loop&) = delete;
    ~Loop();

    const std::string& name() const { return m_shared.name; }
    const StreamStyle& style() const { return m_shared.context.style; }
    bool drivesMirror() const { return m_stages.controller; }
    bool sumsChannels() const { return m_stages.sumsChannels(); }
    LoopSettings settings() const { return m_machine.settings(); }
    LoopStatus status() const { return m_shared.reporter.status(); }
    const LoopMetrics& metrics() const { return m_shared.metrics; }
    /// Nothing unless the loop is running.
    std::optional<CalibrationInForce> inForce();
    /// Runs quick work while no frame is in hand.
    void betweenFrames(const std::function<void()>& work);
    /// Has each of the loop's threads look once at what it watches, without waiting for its period.
    void tick();
    /// Tells a new observer what is in force.
    void sendStateTo(LoopObserver& observer);

    /// A stream that is not there yet leaves it waiting; any other mistake is thrown, and leaves it stopped.
    /// It does nothing if a stop has been asked for since `askedAt`.
    void start(Instant askedAt = Clock::now());
    void stop();

    /// `edit` says what it changed, for the event. It may be run twice. `forced` overrides the change policy.
    /// `keys` are those that it sets.
    void change(const std::function<std::string(LoopSettings&)>& edit, bool forced = false, const KeyNames& keys = {});
    /// Takes back the operator's last change, which can be undone in its turn, and says what that was. `validate` may
    /// refuse the settings that this brings back.
    std::string undo(const std::function<void(const LoopSettings&)>& validate, bool forced = false);
    /// For when the settings before were only a placeholder.
    void forgetUndo();
    void setUnsaved(bool unsaved) {
        m_shared.reporter.update([=](LoopStatus& status) { status.unsaved = unsaved; });
    }
    /// Averages the coming frames into the dark or the reference: of the sensor with that `input`, or else of each.
    void take(Role role, std::size_t frames, const std::string& input = {});
    /// Runs a measurement, on the caller's thread, through the sensors and the mirror of a control loop that is running
    /// and open. The loop cannot be closed meanwhile, and an `open` or a `stop` since `askedAt` cancels it.
    void runJob(Instant askedAt, const std::function<void(const Calibration&, const Progress&)>& job);
    void clearTimes();

    /// Refused if the loop has been opened or stopped since `askedAt`. `forced` overrides what is only a judgement.
    void close(Instant askedAt = Clock::now(), bool forced = false);
    /// Returns once the frame in hand is done, after which nothing more is written to the mirror.
    void open();
    /// Returns at once.
    void requestOpen(OpenReason reason) { m_shared.loopSwitch->requestOpen(reason); }
    void zero();

private:
    /// `edit` is run again if the change has to wait for the worker, so that it starts from what is then in force.
    void submit(const std::function<Edit(const LoopSnapshot&)>& edit, bool mayOvertake = true);
    [[nodiscard]] bool tune(Edit edit, const LoopSnapshot& now);
    void watch();
    bool idle() const;
    void requireMirror() const;
    /// The wait before taking the mirror, which the caller's thread does for the owner.
    void awaitStillMirror();

    LoopShared m_shared;
    const Stages m_stages;
    std::atomic<bool> m_hasJob{false};
    std::atomic<Instant> m_stopAskedAt{Instant::min()};
    /// When the last change that had to be loaded was asked for.
    std::atomic<Instant> m_loadAskedAt{Instant::min()};

    // Each thread is declared after what it uses, so that it is joined first.
    LoopStateMachine m_machine;
    MirrorCommands m_mirror{m_shared, m_machine};
    TaskThread m_owner;
    LoopSupervisor m_supervisor{m_shared, m_machine, m_owner};
    TaskThread m_worker;
};

} // namespace kiloloop
