#pragma once

#include "loop/settings.h"
#include "mirror/loop_switch.h"

namespace kiloloop {

/// What a calibration knows of the sum of a frame's pixels.
struct ExpectedLight {
    /// In a frame that matches the reference; 0 where that does not tell. It catches a loop closed in the dark.
    double amount = 0;
    /// Whether the sum is light. If that is not known, it is watched only if it agrees with the given flux at closing.
    bool certain = true;
};

/// Decides when a closed loop must open. For the frame thread.
class Guards {
public:
    static constexpr unsigned kSaturatedFrames = 100;
    static constexpr unsigned kRejectedFrames = 20;
    static constexpr int kStalePeriods = 20;

    explicit Guards(LoopSwitch& loopSwitch) : m_switch(loopSwitch) {}

    /// On closing.
    void arm(Instant now) noexcept;
    void noteArrival(Instant now) noexcept;
    void noteSilence(Instant now, const GuardLimits& limits) noexcept;
    /// Before the frame's command may be published. Each measure is watched by itself: a stream that gives the flux
    /// goes on saying the same when its writer has died.
    void noteLight(Flux measure, double light, const GuardLimits& limits, ExpectedLight expected = {}) noexcept;
    /// For a measure that has come to mean something else. Its next value counts as that at closing.
    void forgetLight(Flux measure) noexcept;
    void noteRejection() noexcept;
    void noteCommand(double clipped, const GuardLimits& limits) noexcept;

private:
    struct LightWatch {
        double last = 0;
        double atClosing = 0;
        bool justClosed = false;
    };

    LightWatch& watchOf(Flux measure) noexcept { return m_lights[measure == Flux::Given ? 1 : 0]; }

    LoopSwitch& m_switch;
    Instant m_lastArrival;
    Instant m_closedAt;
    /// The shortest of them is the frame period, whatever pauses lie among them.
    std::array<Duration, 8> m_intervals{};
    std::size_t m_arrivals = 0;
    /// Summed, and given.
    std::array<LightWatch, 2> m_lights;
    unsigned m_rejected = 0;
    unsigned m_saturated = 0;
};

} // namespace kiloloop
