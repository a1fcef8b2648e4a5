#include "mirror/interlocks/divergence_interlock.h"

#include <utility>

namespace kiloloop {
namespace {

/// Heavy seeing meets the limits too, but its residual is then a smaller share of the command than this, in rms.
constexpr double kDivergedResidual = 0.4;
/// A power this many times the lowest of the last thousand frames counts as having grown.
constexpr double kGrown = 3;
constexpr double kWeightOfChange = 10;

double powerOf(const ControlActivity& activity) {
    return activity.residual + kWeightOfChange * activity.change;
}

} // namespace

void DivergenceInterlock::Block::add(const Block& other, double weight) noexcept {
    for (const auto figure : {&Block::power, &Block::residual, &Block::swinging, &Block::command, &Block::saturation,
                              &Block::saturatedFrames, &Block::limitedFrames, &Block::violentFrames}) {
        this->*figure += weight * other.*figure;
    }
}

void DivergenceInterlock::observe(const ControlActivity& activity) noexcept {
    m_recentPower.add(powerOf(activity));
    m_recentResidual.add(activity.residual);
}

void DivergenceInterlock::restart(std::span<const float> command) noexcept {
    m_ended = 0;
    m_current = {.power = m_recentPower.median(), .residual = m_recentResidual.median()};
    m_current.swinging = (m_current.power - m_current.residual) / (2 * kWeightOfChange); // As for white noise.
    m_lastActivity = {};
    m_lastWasViolent = false;
    endBlock(command);
}

void DivergenceInterlock::endBlock(std::span<const float> command) noexcept {
    ++m_ended;
    m_blocks[slotOf(0)] = std::exchange(m_current, {});
    m_currentFrames = 0;
    std::ranges::copy(command, &m_commands[slotOf(0) * m_actuators]);
}

double DivergenceInterlock::lowest(double Block::* figure) const noexcept {
    return std::ranges::min(std::span{m_blocks}.first(blocksKept()), {}, figure).*figure;
}

std::optional<OpenReason> DivergenceInterlock::judge(const Frame& frame, std::span<const float> command,
                                                     double saturatedFraction) noexcept {
    const ControlActivity& activity = m_lastActivity = frame.activity;
    // With no frame before closing, the first one after it shows the open loop.
    if (m_ended == 1 && m_blocks[0].power == 0) m_blocks[0] = {powerOf(activity), activity.residual};
    if (m_ended == 1 && m_currentFrames == 0) m_blocks[0].command = activity.command;
    observe(activity);
    m_lastWasViolent = frame.violent;
    const double saturation = std::max(frame.clipped, activity.atLimit);
    m_current.add({powerOf(activity), activity.residual, activity.swinging, activity.command, saturation,
                   saturation > 0 ? 1.0 : 0.0, activity.limited ? 1.0 : 0.0, frame.violent ? 1.0 : 0.0},
                  1.0 / kBlockFrames);
    const bool blockEnds = ++m_currentFrames == kBlockFrames;
    if (blockEnds) endBlock(command);
    if (saturatedFraction > 1) return {};
    if (activity.divergingFor != 0) return OpenReason::Diverged;
    return blockEnds ? judgeWindow(saturatedFraction) : std::nullopt;
}

std::optional<OpenReason> DivergenceInterlock::judgeWindow(double saturatedFraction) const noexcept {
    constexpr double kRounding = 1e-9;
    if (m_ended <= kWindowBlocks) return {};
    Block window;
    for (std::size_t age = 0; age < kWindowBlocks; ++age) window.add(m_blocks[slotOf(age)], 1.0 / kWindowBlocks);
    // A mean, since an oscillation would reset a count of frames in a row.
    if (window.saturatedFrames > 0.5 && window.saturation + kRounding >= saturatedFraction)
        return OpenReason::Saturated;

    const bool grown =
        window.power > kGrown * lowest(&Block::power) || window.residual > kGrown * lowest(&Block::residual);
    if (window.violentFrames > (grown ? 0.35 : 0.5)) return OpenReason::Diverged;
    if (!grown || window.limitedFrames <= 0.5) return {};
    // A disturbance beyond the stroke leaves a large residual too, but one that stands still, and came by itself.
    const double large = kDivergedResidual * kDivergedResidual * window.command;
    const double swinging =
        std::min({m_blocks[slotOf(0)].swinging, m_blocks[slotOf(1)].swinging, m_blocks[slotOf(2)].swinging});
    const bool oscillating = swinging > large && swinging > kGrown * lowest(&Block::swinging);
    const bool ranAway = window.residual > large && m_lastActivity.suspect;
    return oscillating || ranAway ? std::optional{OpenReason::Diverged} : std::nullopt;
}

bool DivergenceInterlock::wasDiverging() const noexcept {
    const double floor = lowest(&Block::residual);
    const double limitedFrames = kBlockFrames * (m_current.limitedFrames + m_blocks[slotOf(0)].limitedFrames);
    const bool atLimits = limitedFrames > 1.5 && m_recentResidual.median() > kGrown * floor &&
                          m_lastActivity.residual > kDivergedResidual * kDivergedResidual * m_lastActivity.command;
    // With a wide stroke, the sensor's range ends first.
    const Block& earlier = m_blocks[slotOf(std::min(kWindowBlocks, blocksKept() - 1))];
    const double peakResidual = std::max({m_recentResidual.median(), m_current.residual, m_blocks[slotOf(0)].residual});
    const bool ranOff = peakResidual > 25 * floor && m_lastActivity.command > 25 * (earlier.command + floor);
    // With a gain far too high, the large residuals are all in rejected frames.
    return atLimits || ranOff || m_lastWasViolent;
}

std::span<const float> DivergenceInterlock::lastGoodCommand(double saturatedFraction) const noexcept {
    const Block good{.power = kGrown * lowest(&Block::power),
                     .residual = kGrown * lowest(&Block::residual),
                     .saturation = lowest(&Block::saturation) + saturatedFraction / 4,
                     .violentFrames = lowest(&Block::violentFrames) + 0.1};
    std::size_t age = 0;
    for (; age + 1 < blocksKept(); ++age) {
        const Block& block = m_blocks[slotOf(age)];
        const bool earlyEnough = m_currentFrames + age * kBlockFrames >= m_lastActivity.divergingFor;
        if (earlyEnough && block.power <= good.power && block.residual <= good.residual &&
            block.saturation <= good.saturation && block.violentFrames <= good.violentFrames)
            break;
    }
    // The trouble may have begun in that block, too late to show in its means.
    return std::span{m_commands}.subspan(slotOf(std::min(age + 1, blocksKept() - 1)) * m_actuators, m_actuators);
}

} // namespace kiloloop
