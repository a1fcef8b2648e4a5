#pragma once

#include "realtime/frame_path.h"
#include "realtime/output_stage.h"
#include "sensor/frame_feed.h"

namespace kiloloop {

/// What the way of a frame has in common, whether it comes from one camera or from several.
class SensorPath : public FramePath {
public:
    SensorPath(const Pipeline& first, OutputStage& output, LoopMetrics& metrics, LoopSwitch& loopSwitch,
               WaitPlanner& waits);

    void begin(Pipeline& pipeline, Pipeline* last) noexcept override;
    void end(Pipeline& pipeline) noexcept override;
    void average(std::span<Averager* const> averagers) noexcept override { m_averagers = averagers; }
    void interrupt() noexcept override;

protected:
    struct Milestones {
        Instant arrived, submitted, computed, published;
        Duration measuringLight{};
    };

    /// What the devices held of a frame has gone with the old reconstructor.
    virtual void startFrameAgain(const Pipeline& pipeline) noexcept = 0;

    SensorInput& input(std::size_t sensor) const noexcept { return *m_ports.inputs[sensor]; }
    FrameFeed& feed(std::size_t sensor) noexcept { return *m_feeds[sensor]; }
    const FrameFeed& feed(std::size_t sensor) const noexcept { return *m_feeds[sensor]; }
    Averager* averager(std::size_t sensor) const noexcept {
        return m_averagers.empty() ? nullptr : m_averagers[sensor];
    }
    LoopMetrics& metrics() const noexcept { return m_metrics; }
    void showStage(Stage stage) const noexcept { m_metrics.stage.store(stage, std::memory_order_relaxed); }

    /// These two need no result, and so can be done while the device works. The first returns the time that it took.
    Duration measureLight(Pipeline& pipeline, std::size_t sensor, const Reconstructor& reconstructor,
                          const FrameBand& last) noexcept;
    void prepareOutput(Pipeline& pipeline, Instant arrived) noexcept;
    /// Tells the output of a frame's light, wherever that was measured.
    void noteLight(const Pipeline& pipeline, std::size_t sensor, const std::optional<Light>& light,
                   double givenFlux) noexcept;
    /// Before the devices are given the last of a frame.
    void refreshSetpoint(Pipeline& pipeline) noexcept;
    /// `suspect` is the sensor to name if the frame is rejected.
    void deliver(Pipeline& pipeline, const FrameOrigin& origin, Milestones& times,
                 std::optional<std::size_t> suspect = {}) noexcept;
    void watchForFreezing(Pipeline& pipeline, std::size_t sensor, std::span<const float> result) noexcept;
    void noteRejection(FrameError error, std::optional<std::size_t> sensor = {}) noexcept;
    /// After a turn in which a frame or a band came.
    void resumeWaiting() noexcept;
    /// Now and then while no whole frame comes.
    void idle(Pipeline& pipeline, std::size_t longestSilent) noexcept;

private:
    static void recordSlopes(const Pipeline& pipeline, const FrameOrigin& origin) noexcept;
    void recordTiming(Pipeline& pipeline, const FrameOrigin& origin, const Milestones& times) noexcept;

    const Ports& m_ports;
    OutputStage& m_output;
    LoopMetrics& m_metrics;
    /// Null for a sensor on another rank.
    std::vector<std::unique_ptr<FrameFeed>> m_feeds;
    std::span<Averager* const> m_averagers;
    Instant m_waitingSince = Clock::now();
};

} // namespace kiloloop
