#pragma once

#include "realtime/sensor_path.h"
#include "sensor/frame_pairing.h"

namespace kiloloop {

/// The way of a frame that several cameras make up. Each one's columns are multiplied as soon as its frame comes,
/// here or on another rank.
class SensorSetPath final : public SensorPath {
public:
    SensorSetPath(const Pipeline& first, OutputStage& output, LoopMetrics& metrics, LoopSwitch& loopSwitch,
                  WaitPlanner& waits)
        : SensorPath(first, output, metrics, loopSwitch, waits), m_pairing(first.sensors.size()),
          m_frames(first.sensors.size()) {}

    void turn(Pipeline& pipeline) noexcept override;

private:
    struct Frame {
        FrameBand band;
        Timestamp acquired;
        bool toMultiply = false;
        /// Of a sensor on another rank: its late results in a row.
        unsigned lateRun = 0;
    };

    void startFrameAgain(const Pipeline& pipeline) noexcept override;
    /// Says whether that sensor has sent a frame.
    bool look(Pipeline& pipeline, std::size_t sensor, Wait wait) noexcept;
    bool lookAtRank(Pipeline& pipeline, std::size_t sensor, Wait wait) noexcept;
    void takePartial(Pipeline& pipeline, std::size_t sensor, const rank_protocol::Partial& partial) noexcept;
    /// Counts the result that has just come, and says whether it is too late to be used.
    bool judgeLateness(std::size_t sensor, Duration transit) noexcept;
    void multiply(Pipeline& pipeline) noexcept;
    void submitPart(Pipeline& pipeline, std::size_t sensor) noexcept;
    void completePart(Pipeline& pipeline, std::size_t sensor) noexcept;
    void finishSet(Pipeline& pipeline) noexcept;

    FramePairing m_pairing;
    std::vector<Frame> m_frames;
    std::size_t m_newest = 0;
    Milestones m_times;
    Instant m_nextIdle;
    /// Whether a sensor has sent its part of the frame in hand.
    bool m_begun = false;
};

} // namespace kiloloop
