#pragma once

#include "core/clock.h"
#include "sensor/light.h"
#include "sensor/recent_values.h"

#include <optional>

namespace kiloloop {

/// Decides whether there is light enough to drive a mirror by. Fit for the frame path.
class LightInterlock {
public:
    enum class Verdict : std::uint8_t {
        Lit,
        /// The frame must not be used, but a faint star gives such a frame now and then.
        Doubtful,
        Dark
    };

    /// Each frame while the loop is open.
    void observe(const Light& light, const LightLimits& limits, Instant now) noexcept;
    /// Whether the last frame, if it is recent, speaks against closing. With `forced`, only `minFlux` does.
    [[nodiscard]] bool looksDark(const LightLimits& limits, bool forced, Instant now) const noexcept;
    /// On closing. With no recent frame, the first that come set the level.
    void arm(bool forced, Instant now) noexcept;
    /// For when the light has come to mean something else.
    void forget() noexcept;
    /// Each frame while the loop is closed.
    [[nodiscard]] Verdict judge(const Light& light, const LightLimits& limits, Instant now) noexcept;

private:
    void remember(const Light& light, Instant now) noexcept;
    bool hasRecentFrame(Instant now) const noexcept;

    Light m_last;
    std::optional<Instant> m_lastSeen;
    RecentValues m_starlight;
    RecentValues m_snr;
    bool m_forced = false;
    /// At closing; 0 until they are known.
    double m_usualStarlight = 0;
    double m_usualSnr = 0;
    /// Of the last frame that was lit.
    double m_litFlux = 0;
    std::size_t m_framesSinceArming = 0;
    unsigned m_doubts = 0;
};

} // namespace kiloloop
