#include "mirror/interlocks/mode_monitor.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mirror/interlocks/mode_monitor.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kiloloop::HWY_NAMESPACE {
namespace {

/// Modes are watched several at a time and without branches, since noise makes every branch unpredictable.
constexpr std::size_t kVectorBytes = HWY_ARCH_X86 ? std::max(HWY_MAX_BYTES, 16) : 16;
constexpr std::size_t kLanes = kVectorBytes / sizeof(float);
using Floats = float __attribute__((vector_size(kVectorBytes)));
using Mask = int __attribute__((vector_size(kVectorBytes)));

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
    double sum = 0;
    for (std::size_t lane = 0; lane < kLanes; ++lane) sum += values[lane];
    return sum;
}

float largest(Floats values) {
    float most = values[0];
    for (std::size_t lane = 1; lane < kLanes; ++lane) most = std::max(most, values[lane]);
    return most;
}

/// One group's part of `values`, with zeros past their end.
Floats lanesOf(std::span<const float> values, std::size_t group) {
    const std::span<const float> rest = values.subspan(group * kLanes);
    Floats lanes{};
    if (rest.size() >= kLanes) {
        std::memcpy(&lanes, rest.data(), sizeof lanes);
    } else {
        std::memcpy(&lanes, rest.data(), rest.size_bytes());
    }
    return lanes;
}

struct GroupTerms {
    Floats held, gain, low, high;
};

HWY_INLINE GroupTerms transposed(const ModeTerms* terms) {
    std::array<float, kLanes> held, gain, low, high;
#pragma omp simd
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
        held[lane] = terms[lane].held;
        gain[lane] = terms[lane].gain;
        low[lane] = terms[lane].limit.low;
        high[lane] = terms[lane].limit.high;
    }
    return {lanesOf(held, 0), lanesOf(gain, 0), lanesOf(low, 0), lanesOf(high, 0)};
}

/// One group's part of `terms`, with zeros past their end.
HWY_INLINE GroupTerms termsOf(std::span<const ModeTerms> terms, std::size_t group) {
    const std::span<const ModeTerms> rest = terms.subspan(group * kLanes);
    if (rest.size() >= kLanes) return transposed(rest.data());
    std::array<ModeTerms, kLanes> padded;
    std::ranges::fill(std::ranges::copy(rest, padded.begin()).out, padded.end(), ModeTerms{.limit = {0, 0}});
    return transposed(padded.data());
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

struct Swings {
    void begin(Mask lanes, Floats coefficient, Floats usual) noexcept;
    void extend(Floats newPush, Floats moved) noexcept;
    /// Whether it is stuck, far from its start, after that share of its push grew on the way there.
    Mask ranAway(Floats coefficient, float share) const noexcept;

    Floats start{};
    /// The mode's usual square of the residual when the swing began.
    Floats usualResidual{};
    Floats push{};
    Floats peakPush{};
    Floats peakResidual{};
    Floats peakChange{};
    /// The coefficient's recent steps, and sums for the slope of the push's growth against them.
    Floats step{};
    Floats growthTimesStep{};
    Floats stepSquares{};
    Floats frames{};
    Floats blockedFrames{};
    Mask hitLimit{};
};

/// A series of fast swings into the limit.
struct Oscillations {
    /// Returns for how many frames it has lasted, once that is long enough; otherwise 0.
    Floats advance(Mask hit, Floats usualChangeNow) noexcept;

    /// From before it began.
    Floats usualChange{};
    Floats frames{};
    Floats framesSinceHit{};
    Floats hits{};
};

struct alignas(kVectorBytes) Group {
    /// Returns the change.
    Floats noteResidual(Floats value, float rate) noexcept;

    Floats residual{};
    Floats steadyResidual{};
    Floats coefficient{};
    /// Slow means of the squares of the residual, and of its change.
    Floats usualResidual{};
    Floats usualChange{};
    Swings swings;
    Oscillations oscillations;
};

class VectorMonitor final : public ModeMonitor {
public:
    explicit VectorMonitor(std::size_t modes) : m_groups(divideUp(modes, kLanes)) {}

    void restart(std::span<const float> coefficients) noexcept override;
    ControlActivity observeOpen(std::span<const float> residual, std::span<const ModeTerms> terms) noexcept override;
    ControlActivity observeClosed(std::span<const float> residual, std::span<const ModeTerms> terms,
                                  std::span<const float> coefficients) noexcept override;

private:
    /// Returns the weight of this frame in what is usual.
    float beginFrame(std::span<const float> residual, bool closed) noexcept;

    std::vector<Group> m_groups;
    unsigned m_framesSeen = 0;
};

HWY_INLINE void Swings::begin(Mask lanes, Floats coefficient, Floats usual) noexcept {
    start = lanes ? coefficient : start;
    usualResidual = lanes ? usual : usualResidual;
    const auto clear = [&](auto&... figures) { ((figures = onlyWhere(~lanes, figures)), ...); };
    clear(peakPush, peakResidual, peakChange, step, growthTimesStep, stepSquares, frames, blockedFrames);
    hitLimit &= ~lanes;
}

HWY_INLINE void Swings::extend(Floats newPush, Floats moved) noexcept {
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

HWY_INLINE Mask Swings::ranAway(Floats coefficient, float share) const noexcept {
    const Floats travel = magnitude(coefficient - start);
    const Mask longWay = (travel > 0.3F * magnitude(coefficient)) & (4 * travel > peakResidual);
    // A mode that heavy seeing has saturated got there with a small residual, which grew only afterwards.
    const Mask grewOnTheWay = growthTimesStep * travel > share * peakPush * stepSquares;
    return (blockedFrames >= kStuckFrames) & longWay & grewOnTheWay;
}

HWY_INLINE Floats Oscillations::advance(Mask hit, Floats usualChangeNow) noexcept {
    framesSinceHit = onlyWhere(~hit, framesSinceHit + 1);
    hits = onlyWhere(framesSinceHit <= kMaxPeriod, hit ? hits + 1 : hits);
    frames = onlyWhere(hits > 0, frames + 1);
    usualChange = hits > 0 ? usualChange : usualChangeNow;
    const Mask lasting = (frames - framesSinceHit >= kOscillatingFrames) & (hits >= 5);
    return onlyWhere(lasting & (usualChangeNow > 2 * usualChange), frames);
}

HWY_INLINE Floats Group::noteResidual(Floats value, float rate) noexcept {
    const Floats change = value - residual;
    follow(usualResidual, squared(value), rate);
    follow(usualChange, squared(change), rate);
    residual = value;
    steadyResidual += (value - steadyResidual) / 16;
    steadyResidual = onlyWhere(magnitude(steadyResidual) > 1e-18F, steadyResidual);
    return change;
}

void VectorMonitor::restart(std::span<const float> coefficients) noexcept {
    for (std::size_t i = 0; i < m_groups.size(); ++i) {
        m_groups[i].coefficient = lanesOf(coefficients, i);
        m_groups[i].swings = {};
        m_groups[i].oscillations = {};
    }
}

float VectorMonitor::beginFrame(std::span<const float> residual, bool closed) noexcept {
    for (std::size_t i = 0; i < m_groups.size() && m_framesSeen == 0; ++i)
        m_groups[i].residual = residualOf(residual, i);
    m_framesSeen = std::min(m_framesSeen + 1, kUsualFrames);
    return 1.0F / static_cast<float>(closed && m_framesSeen > kFramesToLearn ? kUsualFrames : m_framesSeen);
}

ControlActivity VectorMonitor::observeOpen(std::span<const float> residual, std::span<const ModeTerms> terms) noexcept {
    const float rate = beginFrame(residual, false);
    Floats residuals{};
    Floats changes{};
    Floats allChanges{};
    for (std::size_t i = 0; i < m_groups.size(); ++i) {
        const Mask driven = termsOf(terms, i).gain != 0;
        const Floats measured = residualOf(residual, i);
        const Floats change = squared(m_groups[i].noteResidual(measured, rate));
        changes += onlyWhere(driven, change);
        allChanges += change;
        residuals += onlyWhere(driven, squared(measured));
    }
    return {.residual = total(residuals), .change = total(changes), .changeOfAll = total(allChanges)};
}

ControlActivity VectorMonitor::observeClosed(std::span<const float> residual, std::span<const ModeTerms> terms,
                                             std::span<const float> coefficients) noexcept {
    const float rate = beginFrame(residual, true);
    struct {
        Floats residual, swinging, change, changeOfAll, suspects, command, asked, withheld, driven, atLimit, longest;
    } sums{};
    for (std::size_t i = 0; i < m_groups.size(); ++i) {
        Group& modes = m_groups[i];
        Swings& swings = modes.swings;
        const auto [held, gain, low, high] = termsOf(terms, i);
        const Floats measured = residualOf(residual, i);
        const Floats wanted = held - gain * measured;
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
            .divergingFor = static_cast<unsigned>(largest(sums.longest))};
}

} // namespace

std::unique_ptr<ModeMonitor> makeModeMonitor(std::size_t modes) {
    return std::make_unique<VectorMonitor>(modes);
}

} // namespace kiloloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kiloloop {

HWY_EXPORT(makeModeMonitor);

std::unique_ptr<ModeMonitor> makeModeMonitor(std::size_t modes) {
    return HWY_DYNAMIC_DISPATCH(makeModeMonitor)(modes);
}

} // namespace kiloloop
#endif
