#pragma once

#include "loop/guards.h"
#include "loop/rig.h"
#include "mirror/mirror_drive.h"

namespace kiloloop {

/// What a control loop's frame thread does with each result: it asks the interlocks, drives the mirror and updates the
/// integrator. It lasts as long as the loop is attached to one mirror, and so through changes of `Rig`.
class MirrorControl {
public:
    enum class Closing : std::uint8_t { Closed, Overtaken };
    struct CloseResult {
        Closing outcome = Closing::Overtaken;
        /// The most that the mirror holds outside the modes.
        float kept = 0;
    };

    MirrorControl(StreamWriter& output, Meter& meter, LoopSwitch& loopSwitch, Guards& guards)
        : m_output(output), m_meter(meter), m_switch(loopSwitch), m_guards(guards), m_drive(output) {}

    /// Between two frames.
    CloseResult close(Rig& rig, Instant askedAt) noexcept;
    void zero(Rig& rig) noexcept;
    void carryOver(const Rig& last, Rig& next) noexcept;

    /// The three parts of a frame. `command` publishes if the loop is closed, or else says why it rejects the frame.
    void prepare(Rig& rig) noexcept;
    [[nodiscard]] std::optional<Mishap> command(Rig& rig, const FrameOrigin& origin) noexcept;
    void finishFrame(Rig& rig, const FrameOrigin& origin) noexcept;

private:
    StreamWriter& m_output;
    Meter& m_meter;
    LoopSwitch& m_switch;
    Guards& m_guards;
    MirrorDrive m_drive;
    /// The share of its step that the mirror got from the frame in hand; nothing while the loop is open.
    std::optional<float> m_published;
};

} // namespace kiloloop
