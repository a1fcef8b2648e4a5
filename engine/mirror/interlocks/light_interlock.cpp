#include "mirror/interlocks/light_interlock.h"

namespace kiloloop {
namespace {

/// An older frame says nothing of the light now.
constexpr Duration kRecentFrame = 2s;
/// With this signal to noise at closing, noise cannot take a lit frame under the threshold.
constexpr double kClearSnr = 10;
constexpr unsigned kMaxDoubts = 5;

bool underMinFlux(const Light& light, const LightLimits& limits) {
    return limits.minFlux && light.flux < *limits.minFlux;
}

bool showsStar(const Light& light, const LightLimits& limits) {
    return limits.lowFlux == 0 || (light.snr >= Light::kDetected && light.starlight >= limits.lowFlux * light.expected);
}

} // namespace

void LightInterlock::remember(const Light& light, Instant now) noexcept {
    if (light.method != m_last.method) forget();
    m_last = light;
    m_lastSeen = now;
    m_starlight.add(light.starlight);
    m_snr.add(light.snr);
}

bool LightInterlock::hasRecentFrame(Instant now) const noexcept {
    return m_lastSeen && now - *m_lastSeen < kRecentFrame;
}

void LightInterlock::forget() noexcept {
    m_starlight.clear();
    m_snr.clear();
    m_lastSeen.reset();
    m_usualStarlight = m_usualSnr = 0;
    m_framesSinceArming = 0;
}

void LightInterlock::observe(const Light& light, const LightLimits& limits, Instant now) noexcept {
    // Frames from before the shutter opened must not set the level.
    if (!showsStar(m_last, limits)) forget();
    remember(light, now);
}

bool LightInterlock::looksDark(const LightLimits& limits, bool forced, Instant now) const noexcept {
    return hasRecentFrame(now) && (underMinFlux(m_last, limits) || (!forced && !showsStar(m_last, limits)));
}

void LightInterlock::arm(bool forced, Instant now) noexcept {
    if (!hasRecentFrame(now)) forget();
    m_forced = forced;
    m_usualStarlight = std::min(m_starlight.median(), std::max(m_last.starlight, 0.0));
    m_usualSnr = m_snr.median();
    m_framesSinceArming = 0;
    m_doubts = 0;
}

LightInterlock::Verdict LightInterlock::judge(const Light& light, const LightLimits& limits, Instant now) noexcept {
    remember(light, now);
    if (underMinFlux(light, limits)) return Verdict::Dark;
    if (m_usualStarlight <= 0 && !m_forced && !showsStar(light, limits)) return Verdict::Dark;
    if (m_framesSinceArming++ < RecentValues::kKept) {
        m_usualStarlight = std::max(m_usualStarlight, m_starlight.median());
        m_usualSnr = std::max(m_usualSnr, m_snr.median());
    }
    if (limits.lowFlux == 0) return Verdict::Lit;

    const bool detected = m_usualSnr >= Light::kDetected;
    const bool faded = detected && light.starlight < limits.lowFlux * m_usualStarlight;
    const bool lostInNoise = detected && light.snr < std::min(Light::kDetected, m_usualSnr / 2);
    if (!faded && !lostInNoise) {
        m_doubts -= m_doubts > 0 ? 1 : 0;
        m_litFlux = light.flux;
        return Verdict::Lit;
    }
    const bool flash = m_litFlux > 0 && light.flux > 2 * m_litFlux; // It drowns the star for a frame or two.
    return (faded && !flash && m_usualSnr >= kClearSnr) || ++m_doubts >= kMaxDoubts ? Verdict::Dark : Verdict::Doubtful;
}

} // namespace kiloloop
