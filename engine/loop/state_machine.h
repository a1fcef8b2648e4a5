#pragma once

#include "loop/attachment.h"
#include "loop/changes/edit.h"
#include "mirror/stroke_claim.h"

#include <map>

namespace kiloloop {

/// All that a loop is at one instant.
struct LoopSnapshot {
    bool running() const { return state == LoopState::Running; }
    bool started() const { return running() || state == LoopState::Waiting; }

    LoopState state = LoopState::Stopped;
    /// Counts the starts, so that slow work begun for one is never taken for the next's.
    std::uint64_t run = 0;
    LoopSettings settings;
    /// Null while a stream that it needs has never been there.
    std::shared_ptr<const Calibration> calibration;
    /// Null unless it is running.
    std::shared_ptr<const Pipeline> pipeline;
    std::shared_ptr<const UndoStep> undo;
};

/// A loop's state, and what is in force. Nothing here is slow. Only the loop's owner thread may change it.
///
///     Stopped, Failed --start--> Waiting --attach--> Running --a stream goes--> Waiting
///     Waiting, Running --a device or the host fails--> Failed         any --stop--> Stopped
class LoopStateMachine {
public:
    LoopStateMachine(LoopShared& loop, LoopSettings settings);
    LoopStateMachine(const LoopStateMachine&) = delete;
    LoopStateMachine& operator=(const LoopStateMachine&) = delete;
    ~LoopStateMachine();

    /// These three are for any thread.
    LoopSnapshot snapshot() const;
    LoopSettings settings() const;
    std::shared_ptr<const Calibration> calibration() const;

    void start();
    void stop();
    /// The outcomes of an attempt to attach. Both do nothing if the loop has been stopped since it began, in that run.
    void attach(std::uint64_t run, LoadedEdit& loaded);
    void noteFailedAttempt(std::uint64_t run, LoopState next, const std::string& why);
    /// Call often. It leaves `Running` if the streams or a device have failed.
    void watch();

    /// Puts an edit of tuning keys into force. False if there is no calibration yet to tune.
    [[nodiscard]] bool tune(const Edit& edit);
    /// Puts an edit into force, with any tuning that came while it was loaded. False, doing nothing, if a loop has
    /// closed meanwhile: the caller must then have the policy judge the edit, and try again.
    [[nodiscard]] bool commit(LoadedEdit& loaded);
    /// A followed stream has moved on to a frame that is not in force.
    void noteRefusedFrame(ImageKey key);
    void forgetUndo();

    /// Null unless it is running.
    Attachment* attachment() const { return m_attachment.get(); }
    /// As the last attachment left it; null if there has been none.
    std::shared_ptr<const LiveOffset> lastOffset() const { return m_lastOffset; }
    /// Nothing unless it is running.
    std::optional<CalibrationInForce> inForce() const;

private:
    void enter(LoopState state, const std::string& detail);
    void detach(OpenReason reason, std::optional<std::size_t> sensor = {});
    /// Adds any tuning that was asked for after the edit, and says whether there was some.
    bool takeNewerTuning(LoadedEdit& loaded) const;
    void install(const LoadedEdit& loaded);
    std::shared_ptr<const UndoStep> undoAfter(const Edit& edit) const;
    void tellOfChange(const LoopSnapshot& before, const Edit& edit) const;
    void tellObservers() const;
    /// Claims the stroke, for other processes to see, and enters the loop in the directory of its engine.
    void registerLoop(const LoopSettings& settings, const Calibration* calibration);
    void watchOutput();
    void publish(const std::function<void(LoopSnapshot&)>& change);

    LoopShared& m_loop;
    ChangePolicy m_policy{m_loop};
    /// The owner thread reads this freely. It holds the mutex to write it, and other threads hold it to read.
    LoopSnapshot m_now;
    mutable std::mutex m_mutex;
    std::unique_ptr<Attachment> m_attachment;
    std::shared_ptr<const LiveOffset> m_lastOffset;
    /// When the change of each key that is in force was asked for.
    std::map<std::string, Instant> m_keysAskedAt;
    std::list<StrokeClaim> m_claims;
    /// The output is watched for other writers even while the loop is not attached to it.
    std::optional<Stream> m_watchedOutput;
};

} // namespace kiloloop
