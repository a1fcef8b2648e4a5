#pragma once

#include "mirror/interlocks/mode_monitor.h"
#include "mirror/loop_switch.h"
#include "sensor/recent_values.h"

#include <optional>
#include <vector>

namespace kiloloop {

/// Tells a diverging or saturated loop from a hard night, and remembers a command from before the trouble.
/// All but the constructor are fit for the frame path.
class DivergenceInterlock {
public:
    /// The rules look at this many frames.
    static constexpr unsigned kWindowFrames = 100;

    struct Frame {
        ControlActivity activity;
        /// The share of actuators that the stroke held back.
        double clipped = 0;
        /// Whether `max_step` cut down a step that was a large part of the stroke.
        bool violent = false;
    };

    explicit DivergenceInterlock(std::size_t actuators) : m_actuators(actuators), m_commands(kBlocks * actuators) {}

    /// For a frame while the loop is open.
    void observe(const ControlActivity& activity) noexcept;
    /// On closing or zeroing, with the mirror's shape.
    void restart(std::span<const float> command) noexcept;
    /// After each command. A `saturatedFraction` above 1 switches it off.
    [[nodiscard]] std::optional<OpenReason> judge(const Frame& frame, std::span<const float> command,
                                                  double saturatedFraction) noexcept;
    /// Whether the last commands were on their way to diverging. A loop that throws its sensor out of range loses its
    /// light or its frames before the rules can be sure.
    [[nodiscard]] bool wasDiverging() const noexcept;
    [[nodiscard]] bool lastWasLimited() const noexcept { return m_lastActivity.limited; }
    std::span<const float> lastGoodCommand(double saturatedFraction) const noexcept;

private:
    static constexpr unsigned kBlockFrames = 25;
    static constexpr std::size_t kWindowBlocks = kWindowFrames / kBlockFrames;
    static constexpr std::size_t kBlocks = 40;

    /// Means over some frames; the last three are therefore shares of them.
    struct Block {
        void add(const Block& other, double weight) noexcept;

        /// The residual, with extra weight on its changes, so that an oscillation stands out from slow turbulence.
        double power = 0;
        double residual = 0;
        double swinging = 0;
        double command = 0;
        double saturation = 0;
        double saturatedFrames = 0;
        double limitedFrames = 0;
        double violentFrames = 0;
    };

    void endBlock(std::span<const float> command) noexcept;
    /// Age 0 is the newest.
    std::size_t slotOf(std::size_t age) const noexcept { return (m_ended - 1 - age) % kBlocks; }
    std::size_t blocksKept() const noexcept { return std::min(m_ended, kBlocks); }
    double lowest(double Block::* figure) const noexcept;
    std::optional<OpenReason> judgeWindow(double saturatedFraction) const noexcept;

    std::size_t m_actuators;
    RecentValues m_recentPower;
    RecentValues m_recentResidual;
    /// A ring, with the command at the end of each block. The first block stands for the time before closing.
    std::array<Block, kBlocks> m_blocks{};
    std::vector<float> m_commands;
    std::size_t m_ended = 0;
    Block m_current;
    unsigned m_currentFrames = 0;
    ControlActivity m_lastActivity;
    bool m_lastWasViolent = false;
};

} // namespace kiloloop
