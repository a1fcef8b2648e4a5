#include "mirror/interlocks/mode_monitor.h"

#include <algorithm>
#include <functional>

namespace kiloloop {
namespace {

using Floats = ModeMonitor::Floats;
using Mask = ModeMonitor::Mask;

/// What is usual is a mean over this many frames: few enough to follow the seeing, too many to follow a divergence.
constexpr unsigned kUsualFrames = 500;
constexpr unsigned kFramesToLearn = 16;
constexpr float kStuckFrames = 75;
constexpr float kOscillatingFrames = 100;
/// The period of an unstable loop with a delay of 16 frames.
constexpr float kMaxPeriod = 64;
constexpr Floats kZeros{};

Floats squared(Floats values) {
    return values * values;
}

Floats larger(Floats a, Floats b) {
    return a > b ? a : b;
}

Floats smaller(Floats a, Floats b) {
    return a < b ? a : b;
}

Floats magnitude(Floats values) {
    return larger(values, -values);
}

Floats onlyWhere(Mask lanes, Floats values) {
    return lanes ? values : kZeros;
}

double total(Floats values) {
    return static_cast<double>(values[0]) + values[1] + values[2] + values[3];
}

/// One group's part of `items`, with zeros past their end.
template <typename Item, typename Field = std::identity>
Floats lanesOf(std::span<const Item> items, std::size_t group, Field field = {}) {
    const std::size_t first = group * ModeMonitor::kLanes;
    if (first + ModeMonitor::kLanes <= items.size())
        return Floats{field(items[first]), field(items[first + 1]), field(items[first + 2]), field(items[first + 3])};
    Floats values{};
    for (std::size_t i = first; i < items.size(); ++i) values[i - first] = field(items[i]);
    return values;
}

/// Held to what can be squared and summed.
Floats residualOf(std::span<const float> residual, std::size_t group) {
    return smaller(larger(lanesOf(residual, group), kZeros - 1e15F), kZeros + 1e15F);
}

/// One wild frame must not raise the mean for long, and no value may decay into a subnormal number, which is slow.
void follow(Floats& mean, Floats square, float rate) {
    const Floats next = mean + rate * ((mean > 0 ? smaller(square, 1e4F * mean) : square) - mean);
    mean = onlyWhere(next > 1e-30F, next);
}

} // namespace

inline void ModeMonitor::Swings::begin(Mask lanes, Floats coefficient, Floats usual) noexcept {
    start = lanes ? coefficient : start;
    usualResidual = lanes ? usual : usualResidual;
    const auto clear = [&](auto&... figures) { ((figures = onlyWhere(~lanes, figures)), ...); };
    clear(peakPush, peakResidual, peakChange, step, growthTimesStep, stepSquares, frames, blockedFrames);
    hitLimit &= ~lanes;
}

inline void ModeMonitor::Swings::extend(Floats newPush, Floats moved) noexcept {
    const Floats size = magnitude(newPush);
    const Floats followed = larger(newPush > 0 ? moved : -moved, kZeros);
    growthTimesStep += (size - magnitude(push)) * step;
    stepSquares += squared(step);
    // Smoothed, since the residual answers a step only after the loop's delay.
    step += 0.3F * (followed - step);
    step = onlyWhere(step > 1e-18F, step);
    push = newPush;
    peakPush = larger(peakPush, size);
    blockedFrames += onlyWhere(followed < 0.7F * size, kZeros + 1);
    frames += 1;
}

inline Mask ModeMonitor::Swings::ranAway(Floats coefficient, float share) const noexcept {
    const Floats travel = magnitude(coefficient - start);
    const Mask longWay = (travel > 0.3F * magnitude(coefficient)) & (4 * travel > peakResidual);
    // A mode that heavy seeing has saturated got there with a small residual, which grew only afterwards.
    const Mask grewOnTheWay = growthTimesStep * travel > share * peakPush * stepSquares;
    return (blockedFrames >= kStuckFrames) & longWay & grewOnTheWay;
}

inline Floats ModeMonitor::Oscillations::advance(Mask hit, Floats usualChangeNow) noexcept {
    framesSinceHit = onlyWhere(~hit, framesSinceHit + 1);
    hits = onlyWhere(framesSinceHit <= kMaxPeriod, hit ? hits + 1 : hits);
    frames = onlyWhere(hits > 0, frames + 1);
    usualChange = hits > 0 ? usualChange : usualChangeNow;
    const Mask lasting = (frames - framesSinceHit >= kOscillatingFrames) & (hits >= 5);
    return onlyWhere(lasting & (usualChangeNow > 2 * usualChange), frames);
}

inline Floats ModeMonitor::Group::noteResidual(Floats value, float rate) noexcept {
    const Floats change = value - residual;
    follow(usualResidual, squared(value), rate);
    follow(usualChange, squared(change), rate);
    residual = value;
    steadyResidual += (value - steadyResidual) / 16;
    steadyResidual = onlyWhere(magnitude(steadyResidual) > 1e-18F, steadyResidual);
    return change;
}

void ModeMonitor::restart(std::span<const float> coefficients) noexcept {
    for (std::size_t i = 0; i < m_groups.size(); ++i) {
        m_groups[i].coefficient = lanesOf(coefficients, i);
        m_groups[i].swings = {};
        m_groups[i].oscillations = {};
    }
}

float ModeMonitor::beginFrame(std::span<const float> residual, bool closed) noexcept {
    for (std::size_t i = 0; i < m_groups.size() && m_framesSeen == 0; ++i)
        m_groups[i].residual = residualOf(residual, i);
    m_framesSeen = std::min(m_framesSeen + 1, kUsualFrames);
    return 1.0F / static_cast<float>(closed && m_framesSeen > kFramesToLearn ? kUsualFrames : m_framesSeen);
}

ControlActivity ModeMonitor::observeOpen(std::span<const float> residual, std::span<const ModeTerms> terms) noexcept {
    const float rate = beginFrame(residual, false);
    Floats residuals{};
    Floats changes{};
    Floats allChanges{};
    for (std::size_t i = 0; i < m_groups.size(); ++i) {
        const Mask driven = lanesOf(terms, i, [](const ModeTerms& mode) { return mode.gain; }) != 0;
        const Floats measured = residualOf(residual, i);
        const Floats change = squared(m_groups[i].noteResidual(measured, rate));
        changes += onlyWhere(driven, change);
        allChanges += change;
        residuals += onlyWhere(driven, squared(measured));
    }
    return {.residual = total(residuals), .change = total(changes), .changeOfAll = total(allChanges)};
}

ControlActivity ModeMonitor::observeClosed(std::span<const float> residual, std::span<const ModeTerms> terms,
                                           std::span<const float> coefficients) noexcept {
    const float rate = beginFrame(residual, true);
    struct {
        Floats residual, swinging, change, changeOfAll, suspects, command, asked, withheld, driven, atLimit, longest;
    } sums{};
    for (std::size_t i = 0; i < m_groups.size(); ++i) {
        Group& modes = m_groups[i];
        Swings& swings = modes.swings;
        const Floats gain = lanesOf(terms, i, [](const ModeTerms& mode) { return mode.gain; });
        const Floats low = lanesOf(terms, i, [](const ModeTerms& mode) { return mode.limit.low; });
        const Floats high = lanesOf(terms, i, [](const ModeTerms& mode) { return mode.limit.high; });
        const Floats measured = residualOf(residual, i);
        const Floats wanted = lanesOf(terms, i, [](const ModeTerms& mode) { return mode.held; }) - gain * measured;
        const Floats given = lanesOf(coefficients, i);
        const Floats push = wanted - modes.coefficient;
        const Mask driven = (gain != 0) & (low != high);
        // A limit within the mode's ordinary residual is met all the time, and leaves it no room to do harm.
        const Mask counted = driven & (squared(high - low) >= 4 * swings.usualResidual);
        const Mask atLimit = driven & ((wanted < low) | (wanted > high));

        const Mask ended = ((push > 0) != (swings.push > 0)) | (swings.frames == 0) | ~driven;
        const Mask violent = swings.hitLimit & (4 * magnitude(modes.coefficient - swings.start) > high - low) &
                             (squared(swings.peakChange) > 6 * modes.oscillations.usualChange);
        const Floats oscillating = modes.oscillations.advance(ended & violent & counted, modes.usualChange);
        swings.begin(ended, modes.coefficient, modes.usualResidual);
        swings.extend(push, given - modes.coefficient);
        const Floats change = modes.noteResidual(measured, rate);
        swings.peakResidual = larger(swings.peakResidual, magnitude(measured));
        swings.peakChange = larger(swings.peakChange, magnitude(change));
        swings.hitLimit |= atLimit;
        modes.coefficient = given;

        const Mask ranAway = swings.ranAway(given, 0.35F) & (squared(swings.peakResidual) > 2 * swings.usualResidual);
        sums.suspects += onlyWhere(counted & swings.ranAway(given, 0.25F), kZeros + 1);
        sums.swinging += onlyWhere(counted, squared(measured - modes.steadyResidual));
        sums.residual += onlyWhere(counted, squared(measured));
        sums.change += onlyWhere(counted, squared(change));
        sums.changeOfAll += squared(change);
        sums.withheld += onlyWhere(counted, squared(wanted - given));
        sums.asked += onlyWhere(driven, squared(push));
        sums.command += onlyWhere(driven, squared(given));
        sums.driven += onlyWhere(driven, kZeros + 1);
        sums.atLimit += onlyWhere(atLimit, kZeros + 1);
        sums.longest = larger(sums.longest, larger(oscillating, onlyWhere(ranAway, swings.frames)));
    }
    return {.residual = total(sums.residual),
            .swinging = total(sums.swinging),
            .change = total(sums.change),
            .changeOfAll = total(sums.changeOfAll),
            .command = total(sums.command),
            .limited = total(sums.withheld) > 0.04 * total(sums.asked),
            .atLimit = total(sums.atLimit) / std::max(total(sums.driven), 1.0),
            .suspect = total(sums.suspects) > 0,
            .divergingFor =
                static_cast<unsigned>(std::max({sums.longest[0], sums.longest[1], sums.longest[2], sums.longest[3]}))};
}

} // namespace kiloloop
