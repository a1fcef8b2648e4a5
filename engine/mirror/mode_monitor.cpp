#include "mirror/mode_monitor.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// What is usual is a mean over this many frames: few enough to follow the seeing, too many to follow a divergence.
constexpr unsigned kUsualFrames = 500;
constexpr unsigned kFramesToLearn = 16;
constexpr unsigned kStuckFrames = 75;
constexpr unsigned kOscillatingFrames = 100;
/// The period of an unstable loop with a delay of 16 frames.
constexpr unsigned kMaxPeriod = 64;

float squared(float value) {
    return value * value;
}

/// One wild frame must not raise the mean for long, and no value may decay into a subnormal number, which is slow.
void follow(float& mean, float square, float rate) {
    const float bounded = std::min(square, mean > 0 ? 1e4F * mean : 1e30F);
    mean = mean > 1e-30F || bounded > 0 ? mean + rate * (bounded - mean) : 0;
}

} // namespace

void ModeMonitor::Swing::extend(float newPush, float moved) noexcept {
    const float size = std::abs(newPush);
    const float followed = std::max(newPush > 0 ? moved : -moved, 0.0F);
    growthTimesStep += (size - std::abs(push)) * step;
    stepSquares += squared(step);
    // Smoothed, since the residual answers a step only after the loop's delay.
    step = step > 1e-18F || followed > 0 ? step + 0.3F * (followed - step) : 0;
    push = newPush;
    peakPush = std::max(peakPush, size);
    blockedFrames += followed < 0.7F * size ? 1 : 0;
    ++frames;
}

bool ModeMonitor::Swing::ranAway(float coefficient) const noexcept {
    if (blockedFrames < kStuckFrames) return false;
    const float travel = std::abs(coefficient - start);
    const bool longWay = travel > 0.3F * std::abs(coefficient) && travel > peakResidual / 4;
    // A mode that heavy seeing has saturated got there with a small residual, which grew only afterwards.
    const bool grewOnTheWay = growthTimesStep * travel > 0.35F * peakPush * stepSquares;
    return longWay && grewOnTheWay && squared(peakResidual) > 2 * usualResidual;
}

void ModeMonitor::Mode::noteResidual(float value, float rate, ControlActivity& activity) noexcept {
    const float change = value - residual;
    activity.residual += static_cast<double>(value) * value;
    activity.change += static_cast<double>(change) * change;
    swing.peakResidual = std::max(swing.peakResidual, std::abs(value));
    swing.peakChange = std::max(swing.peakChange, std::abs(change));
    follow(usualResidual, squared(value), rate);
    follow(usualChange, squared(change), rate);
    residual = value;
}

void ModeMonitor::Mode::endSwing(Bounds limit) noexcept {
    const float calm = oscillation.hits > 0 ? oscillation.usualChange : usualChange;
    if (swing.hitLimit && std::abs(coefficient - swing.start) > limit.range() / 4 &&
        squared(swing.peakChange) > 25 * calm) {
        oscillation = {.usualChange = calm, .frames = oscillation.frames, .hits = oscillation.hits + 1};
    }
    swing = {.start = coefficient, .usualResidual = usualResidual};
}

unsigned ModeMonitor::Mode::oscillatingFor() noexcept {
    if (oscillation.hits == 0) return 0;
    ++oscillation.frames;
    if (++oscillation.framesSinceHit > kMaxPeriod) oscillation = {};
    const bool lasting = oscillation.frames - oscillation.framesSinceHit >= kOscillatingFrames && oscillation.hits >= 5;
    return lasting ? oscillation.frames : 0;
}

void ModeMonitor::restart(std::span<const float> coefficients) noexcept {
    for (std::size_t i = 0; i < m_modes.size(); ++i) {
        m_modes[i].coefficient = coefficients[i];
        m_modes[i].swing = {};
        m_modes[i].oscillation = {};
    }
}

void ModeMonitor::begin(std::span<const float> residual) noexcept {
    for (std::size_t i = 0; i < m_modes.size() && m_framesSeen == 0; ++i) m_modes[i].residual = residual[i];
    m_framesSeen = std::min(m_framesSeen + 1, kUsualFrames);
}

float ModeMonitor::learningRate(bool closed) const noexcept {
    return 1.0F / static_cast<float>(closed && m_framesSeen > kFramesToLearn ? kUsualFrames : m_framesSeen);
}

ControlActivity ModeMonitor::observeOpen(std::span<const float> residual, std::span<const ModeTerms> terms) noexcept {
    begin(residual);
    const float rate = learningRate(false);
    ControlActivity driven;
    ControlActivity idle;
    for (std::size_t i = 0; i < m_modes.size(); ++i)
        m_modes[i].noteResidual(residual[i], rate, terms[i].gain != 0 ? driven : idle);
    return driven;
}

ControlActivity ModeMonitor::observeClosed(std::span<const float> residual, std::span<const ModeTerms> terms,
                                           std::span<const float> coefficients) noexcept {
    begin(residual);
    const float rate = learningRate(true);
    ControlActivity activity;
    ControlActivity idle;
    double asked = 0;
    double withheld = 0;
    unsigned driven = 0;
    for (std::size_t i = 0; i < m_modes.size(); ++i) {
        Mode& mode = m_modes[i];
        const ModeTerms& law = terms[i];
        if (law.gain == 0 || law.limit.low == law.limit.high) {
            mode.noteResidual(residual[i], rate, idle);
            mode.coefficient = coefficients[i];
            mode.swing = {};
            continue;
        }
        const float wanted = law.held - law.gain * residual[i];
        const float push = wanted - mode.coefficient;
        const bool atLimit = law.limit.clip(wanted) != wanted;
        if ((push > 0) != (mode.swing.push > 0) || mode.swing.frames == 0) mode.endSwing(law.limit);
        mode.swing.extend(push, coefficients[i] - mode.coefficient);
        mode.swing.hitLimit |= atLimit;
        // A limit within the mode's ordinary residual is met all the time, and leaves it no room to do harm.
        const bool tight = squared(static_cast<float>(law.limit.range() / 2)) < mode.swing.usualResidual;
        mode.noteResidual(residual[i], rate, tight ? idle : activity);
        mode.coefficient = coefficients[i];

        ++driven;
        asked += squared(push);
        withheld += tight ? 0 : squared(wanted - mode.coefficient);
        activity.command += squared(mode.coefficient);
        activity.atLimit += atLimit ? 1 : 0;
        activity.divergingFor = std::max({activity.divergingFor, mode.oscillatingFor(),
                                          mode.swing.ranAway(mode.coefficient) ? mode.swing.frames : 0});
    }
    activity.limited = withheld > 0.04 * asked;
    activity.atLimit /= std::max(driven, 1U);
    return activity;
}

} // namespace kiloloop
