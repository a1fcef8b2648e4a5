#pragma once

#include "controller/takeover.h"
#include "mirror/stroke.h"
#include "stream/stream_writer.h"

namespace kiloloop {

struct DriveLimits {
    /// A step this many times `maxStep` can only come from a bad frame.
    static constexpr float kWildSteps = 10;

    Stroke stroke;
    float maxStep = HUGE_VALF;

    float defaultMaxStep() const noexcept { return static_cast<float>(stroke.range() / 10); }
};

/// A control loop's way to its mirror, on the frame path. Each command is the controller's shape, the offset, and
/// whatever the mirror held beyond those when the loop took it over. None is beyond the stroke, or a step too large.
class MirrorDrive {
public:
    enum class Verdict : std::uint8_t { Accepted, NotFinite, Wild };
    struct Step {
        Verdict verdict = Verdict::Accepted;
        /// The share of the controller's step that the mirror gets.
        float share = 1;
    };

    /// What a mirror with channels made of a command: the share of the step that its ramp allowed, and what its other
    /// limits cut off the sum.
    struct Acceptance {
        float share = 1;
        std::span<const float> cutOff;
    };

    explicit MirrorDrive(StreamWriter& output);

    /// The command in hand, and after publishing it the mirror's shape.
    std::span<const float> command() const noexcept { return m_command; }
    /// What the stream holds, whoever wrote it. It replaces the command in hand.
    std::span<const float> readMirror() noexcept;

    /// Makes what the stream holds the position, for a loop that has not been driving the mirror.
    void followStream(const float* offset) noexcept;
    /// The two ends of a takeover. Whatever the mirror has done in between, or the modes cannot make, leaks away.
    void capture(Takeover& takeover) const noexcept;
    void takeOver(const Takeover& takeover, Controller& controller) noexcept;

    /// The three parts of a frame: while the device works, once its result is there, and after the interlocks agree.
    void prepare(const float* offset, float leak) noexcept;
    [[nodiscard]] Step limit(std::span<const float> shape, const DriveLimits& limits) noexcept;
    void publish(const FrameOrigin& origin) noexcept { m_output.publish<float>(m_command, origin); }
    /// Reduces the command in hand, which is that `share` of the step to `shape`, to what such a mirror took. It is
    /// never made to oppose the other channels: where they alone reach a limit, it only stops pushing.
    void giveUp(std::span<const float> shape, float share, const Acceptance& mirror, const Stroke& stroke) noexcept;
    /// The largest move of an actuator in the command in hand.
    float stepSize() const noexcept;
    /// After publishing: gives the controller what the mirror really took. Returns the share of the basis's actuators
    /// that the stroke held back.
    double settle(std::span<const float> shape, std::span<const float> coefficients, float share, const Stroke& stroke,
                  Controller& controller) noexcept;

    /// Publishes the offset alone.
    void zero(const float* offset, const Stroke& stroke) noexcept;
    /// Publishes one step, and says whether that reached the target.
    bool stepTowards(std::span<const float> target, const DriveLimits& limits) noexcept;

private:
    Step scaleDown(std::span<const float> shape, const DriveLimits& limits) noexcept;
    float wanted(std::span<const float> shape, float share, std::size_t cell) const noexcept;
    void notePublished() noexcept;
    void unwind(Controller& controller) noexcept;

    StreamWriter& m_output;
    AlignedVector<float> m_command;
    /// The mirror's shape, the offset that is in it, and what the stroke cut off it.
    AlignedVector<float> m_position;
    AlignedVector<float> m_positionOffset;
    AlignedVector<float> m_excess;
    /// Whether `m_position` is a command of ours, as opposed to a shape that we found.
    bool m_ownPosition = false;
    /// Outside the modes: what others gave the mirror, which stays, and what our own earlier modes left, which leaks.
    AlignedVector<float> m_kept;
    AlignedVector<float> m_leftover;
    /// What the stroke has cut off and the controller has yet to take back. It is taken off each command meanwhile, so
    /// that nothing winds up. Unwinding goes round the actuators, as many in a frame as there is time for.
    AlignedVector<float> m_toUnwind;
    std::size_t m_nextToUnwind = 0;
    bool m_unwinding = false;
    /// For the frame in hand: its offset, all that is added to the controller's shape, and where the mirror would be
    /// if the controller stood still.
    const float* m_offset = nullptr;
    AlignedVector<float> m_base;
    AlignedVector<float> m_from;
    float m_leak = 0;
};

} // namespace kiloloop
