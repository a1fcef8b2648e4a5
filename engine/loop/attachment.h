#pragma once

#include "loop/loop_context.h"
#include "loop/settings.h"
#include "loop/tuning_thread.h"
#include "realtime/frame_thread.h"
#include "realtime/mirror_output.h"

namespace kiloloop {

/// A running loop's hold on its streams: the frame thread, and the last stage, which outlives each pipeline.
class Attachment {
public:
    Attachment(const std::shared_ptr<Pipeline>& first, const Wiring& wiring, LoopShared& loop);
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    /// Ends the frame thread, and lets go of the streams.
    ~Attachment();

    const Ports& ports() const { return *m_ports; }

    const FramePath& path() const { return *m_path; }
    FrameThread& thread() const { return *m_thread; }
    Pipeline& pipeline() const { return *m_thread->pipeline(); }

    /// Why the loop cannot stay attached, if it cannot.
    [[nodiscard]] std::optional<OpenReason> trouble() const;
    /// The input to name for `OpenReason::InputChanged`.
    std::optional<std::size_t> changedInput() const;
    /// Why a device failed, here or on another rank; empty if none has.
    std::string fault() const;
    /// The output to name for `OpenReason::OutputChanged` and `SecondWriter`.
    const StreamWriter& troubledOutput() const;
    /// Call often. It does what the frame thread has left as too slow.
    void maintain();
    /// The frames of the followed offset and setpoints that are in force.
    LiveFrames liveFrames();
    /// Null unless tuning has put some into force.
    std::shared_ptr<const FilterBank> learnedFilters() const { return m_tuning ? m_tuning->learnedFilters() : nullptr; }

    void swapPipeline(std::shared_ptr<Pipeline> next);
    /// As `FramePath::average`, until they are withdrawn with none. Throws if others have the frames.
    void average(std::span<Averager* const> averagers);

    /// Only with a controller.
    MirrorOutput::CloseResult close(const CloseRequest& request);
    void zero();
    /// With the mirror that has the output for a channel, or else with null.
    void connect(std::shared_ptr<CombinerAccess> mirror);
    bool connected() const { return m_combiner != nullptr; }

private:
    /// For the controller of that pipeline, which need not be in force yet.
    Takeover projectMirror(Pipeline& next);
    void followTuning();

    LoopReporter& m_reporter;

    std::shared_ptr<const Ports> m_ports;
    WaitPlanner m_waits;
    std::shared_ptr<CombinerAccess> m_combiner;
    /// At least one of these is null.
    std::unique_ptr<MirrorOutput> m_mirror;
    std::unique_ptr<OutputStage> m_plain;
    std::unique_ptr<FramePath> m_path;
    std::unique_ptr<FrameThread> m_thread;
    std::optional<TuningThread> m_tuning;
    bool m_averaging = false;
};

} // namespace kiloloop
