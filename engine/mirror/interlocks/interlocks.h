#pragma once

#include "mirror/interlocks/divergence_interlock.h"
#include "mirror/interlocks/light_interlock.h"
#include "sensor/frame_cadence.h"
#include "sensor/repeat_detector.h"

namespace kiloloop {

/// When a closed loop opens itself.
struct InterlockLimits {
    double staleSeconds = 0.5;

    double saturatedFraction = 0.25;

    bool operator==(const InterlockLimits&) const = default;
};

/// The loop that another one follows.
struct Leader {
    /// Null for none. It must live until the follower has been closed again, or has stopped.
    const LoopSwitch* loopSwitch = nullptr;
    /// Whether the follower's frames come from it, and so may rightly stand still.
    bool feedsInput = false;
};

/// Decides when a closed loop must open, and which frames it must not use. All but the constructor are for the frame
/// thread.
class Interlocks {
public:
    static constexpr unsigned kRejectedFrames = 20;
    static constexpr unsigned kFrozenFrames = 10;

    /// What speaks against a frame, or against closing.
    enum class Objection : std::uint8_t { None, Dark, Corrupt, Frozen, LeaderOpen };

    Interlocks(LoopSwitch& loopSwitch, const FrameCadence& cadence, std::size_t sensors, std::size_t actuators)
        : m_switch(loopSwitch), m_cadence(cadence), m_sensors(sensors), m_divergence(actuators) {}

    void setLimits(const InterlockLimits& limits, Bounds stroke) noexcept;

    void setLightLimits(std::size_t sensor, const LightLimits& limits) noexcept { m_sensors[sensor].limits = limits; }

    [[nodiscard]] Objection objectionToClosing(bool forced, Leader leader) noexcept;
    /// The sensor that the last objection was about, if it was about one.
    std::optional<std::size_t> suspect() const noexcept { return m_suspect; }
    /// On closing, with the mirror's shape.
    void arm(std::span<const float> mirror, bool forced, Leader leader) noexcept;
    /// After `zero`: no earlier command is one to go back to.
    void restartFrom(std::span<const float> mirror) noexcept { m_divergence.restart(mirror); }

    /// Before the frame's command. A stream that gives the flux is watched as well as the pixels, since it goes on
    /// saying the same when its writer has died.
    void noteLight(std::size_t sensor, const Light& light) noexcept;
    void noteGivenFlux(std::size_t sensor, double flux) noexcept;
    /// For a sensor whose repeats the residual would hide: how many frames in a row have stood still.
    void noteRepeats(std::size_t sensor, unsigned repeats) noexcept;
    /// For a new matrix, whose residuals have another noise.
    void forgetNoise() noexcept { m_repeats.forgetNoise(); }
    void forgetGivenFlux(std::size_t sensor) noexcept { m_sensors[sensor].givenFlux.forget(); }
    [[nodiscard]] Objection objectionToFrame(std::span<const float> residual) noexcept;

    /// After a frame that was not rejected. `step` is its largest, and matters only while frames repeat.
    void noteOpenFrame(std::span<const float> residual, const ControlActivity& activity) noexcept;
    /// For a good frame that only went into an average.
    void noteAveragedFrame() noexcept { m_rejected = 0; }
    void noteCommand(std::span<const float> residual, const DivergenceInterlock::Frame& frame,
                     std::span<const float> command, float step) noexcept;
    /// `wild` is for a frame that asked for too large a step.
    void noteRejection(bool wild, std::optional<std::size_t> sensor) noexcept;
    /// While no frame comes.
    void noteSilence(Instant now, std::size_t longestSilent) noexcept;

    /// Where the mirror is to go while `LoopSwitch::returning`.
    std::span<const float> lastGoodCommand() const noexcept { return m_lastGood; }

private:
    struct SensorGuard {
        LightLimits limits;
        LightInterlock light;
        LightInterlock givenFlux;
        /// What speaks against its frame in hand.
        Objection objection = Objection::None;
        unsigned repeats = 0;
        /// Whether the operator has closed the loop on this run of repeats.
        bool repeatsAllowed = false;
    };

    void judgeLight(std::size_t sensor, LightInterlock& interlock, const Light& light,
                    const LightLimits& limits) noexcept;
    void checkLeader() noexcept;
    bool frozen() const noexcept;
    void openAndReturn(OpenReason reason) noexcept;
    /// A diverging loop can bring any fault of the sensor on itself, and is then opened as that.
    void openForSensor(OpenReason reason, std::optional<std::size_t> sensor = {}) noexcept;

    LoopSwitch& m_switch;
    const FrameCadence& m_cadence;
    InterlockLimits m_limits;
    Bounds m_stroke;
    Instant m_closedAt;
    Leader m_leader;
    std::uint64_t m_leaderClosings = 0;
    std::vector<SensorGuard> m_sensors;
    std::optional<std::size_t> m_suspect;
    RepeatDetector m_repeats;
    /// How far the present run of repeated frames has moved the mirror.
    double m_travelOnRepeats = 0;
    DivergenceInterlock m_divergence;
    std::span<const float> m_lastGood;
    unsigned m_rejected = 0;
};

} // namespace kiloloop
