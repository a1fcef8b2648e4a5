#pragma once

#include "mirror/interlocks/interlocks.h"
#include "mirror/mirror_drive.h"
#include "realtime/channel_link.h"
#include "realtime/output_stage.h"

namespace kiloloop {

struct CloseRequest {
    /// It is refused if the loop has been opened or stopped since.
    Instant askedAt = Clock::now();
    /// Overrides what is only a judgement, such as that the sensor looks dark.
    bool forced = false;
    Leader leader;
};

/// The last stage of a loop with a controller: it asks the interlocks, drives the mirror while the loop is closed, and
/// tells the controller what the mirror took.
class MirrorOutput final : public OutputStage {
public:
    struct CloseResult {
        Interlocks::Objection objection = Interlocks::Objection::None;
        bool closed = false;
        /// The most that the mirror holds outside the modes.
        float kept = 0;
        /// The one that the objection is about.
        std::size_t sensor = 0;
    };

    MirrorOutput(const Pipeline& first, LoopMetrics& metrics, LoopSwitch& loopSwitch);

    /// Any thread. True, once, when the mirror has been taken back to an earlier command, which the controller does not
    /// describe until it has taken over.
    [[nodiscard]] bool takeReturned() noexcept { return m_returned.exchange(false); }

    /// These are for between two frames. A takeover is captured, projected by another thread, and then used.
    void capture(Pipeline& pipeline, Takeover& takeover) noexcept;
    void takeOver(Pipeline& pipeline, const Takeover& takeover) noexcept;
    CloseResult close(Pipeline& pipeline, const CloseRequest& request, const Takeover& takeover) noexcept;
    /// As `next` takes the place of `last`. `takeover` is null if they have the same modes.
    void carryOver(const Pipeline& last, Pipeline& next, const Takeover* takeover) noexcept;
    void zero(Pipeline& pipeline) noexcept;
    /// As `ChannelLink::connect`.
    void connect(CombinerAccess* mirror) noexcept { m_link.connect(mirror); }

    void noteLight(std::size_t sensor, const Light& light) noexcept override;
    void noteGivenFlux(std::size_t sensor, double flux, bool onlyMeasure) noexcept override;
    void noteRepeats(std::size_t sensor, unsigned repeats) noexcept override {
        m_interlocks.noteRepeats(sensor, repeats);
    }
    void prepare(Pipeline& pipeline) noexcept override;
    std::optional<FrameError> publish(Pipeline& pipeline, const FrameOrigin& origin) noexcept override;
    void finishFrame(Pipeline& pipeline, const FrameOrigin& origin) noexcept override;
    void noteRejection(FrameError error, std::optional<std::size_t> sensor) noexcept override {
        m_interlocks.noteRejection(error == FrameError::WildStep, sensor);
    }
    void idle(Pipeline& pipeline, std::size_t longestSilent) noexcept override;

private:
    void takeLimits(const Pipeline& pipeline) noexcept;
    void measureHealth(const Pipeline& pipeline, std::span<const float> error) noexcept;
    /// Frames since the last one that were missed or rejected.
    std::uint64_t gapBefore(const Pipeline& pipeline, const FrameOrigin& origin) noexcept;
    /// After a frame that made a step from this average error. Says whether the limits held back much of it.
    bool finishStep(Pipeline& pipeline, std::span<const float> average, float share,
                    const FrameOrigin& origin) noexcept;
    /// One step towards the last good command, if the mirror is on its way there.
    void stepBack(Pipeline& pipeline, const FrameOrigin& origin) noexcept;

    StreamWriter& m_output;
    LoopMetrics& m_metrics;
    LoopSwitch& m_switch;
    MirrorDrive m_drive;
    ChannelLink m_link{m_output};
    Interlocks m_interlocks;
    /// The share of its step that the mirror got from the frame in hand; nothing if it got none.
    std::optional<float> m_shareOfStep;
    /// The share of the actuators that a limit held back in that step.
    double m_clipped = 0;
    /// Whether the loop was closed for that frame.
    bool m_closedFrame = false;
    std::optional<std::uint64_t> m_lastInput;
    std::atomic<bool> m_returned{false};
};

} // namespace kiloloop
