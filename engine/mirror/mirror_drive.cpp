#include "mirror/mirror_drive.h"

#include "mvm/cpu/frame_kernels.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// A value that has leaked to less is dropped, before it becomes a subnormal number, which is slow.
constexpr float kLeakedAway = 1e-20F;

/// The most multiplications that unwinding may add to a frame: a megabyte of the inverse of the modes.
constexpr std::size_t kUnwindProducts = std::size_t{1} << 18;

} // namespace

MirrorDrive::MirrorDrive(StreamWriter& output)
    : m_output(output), m_command(output.stream().layout().frameShape().elements()), m_position(m_command),
      m_positionOffset(m_command), m_excess(m_command), m_kept(m_command), m_leftover(m_command), m_toUnwind(m_command),
      m_base(m_command), m_from(m_command) {}

std::span<const float> MirrorDrive::readMirror() noexcept {
    const Stream& mirror = m_output.stream();
    decodePixels<float>(mirror.layout().type, mirror.pixels(mirror.newest().value_or(FramePlace{}).slice), m_command);
    return m_command;
}

void MirrorDrive::followStream(const float* offset) noexcept {
    readMirror();
    std::ranges::replace_if(m_command, [](float value) { return !std::isfinite(value); }, 0);
    m_ownPosition = m_ownPosition && m_command == m_position;
    std::ranges::copy(m_command, m_position.begin());
    std::copy_n(offset, m_position.size(), m_positionOffset.begin());
    std::ranges::fill(m_excess, 0);
}

void MirrorDrive::capture(Takeover& takeover) const noexcept {
    std::ranges::transform(m_position, m_positionOffset, takeover.shape.begin(), std::minus{});
    std::ranges::copy(m_kept, takeover.kept.begin());
    takeover.foreign = !m_ownPosition;
}

void MirrorDrive::takeOver(const Takeover& takeover, Controller& controller) noexcept {
    std::ranges::copy(takeover.kept, m_kept.begin());
    for (std::size_t i = 0; i < m_kept.size(); ++i)
        m_leftover[i] = m_position[i] - m_positionOffset[i] - m_kept[i] - takeover.modalShape[i];
    std::ranges::fill(m_toUnwind, 0);
    controller.clear();
    controller.advance(takeover.coefficients);
}

void MirrorDrive::prepare(const float* offset, float leak) noexcept {
    m_offset = offset;
    m_leak = leak;
    for (std::size_t i = 0; i < m_base.size(); ++i)
        m_base[i] = offset[i] + (m_kept[i] + (1 - leak) * (m_leftover[i] - m_toUnwind[i]));
    for (std::size_t i = 0; i < m_from.size(); ++i) m_from[i] = m_position[i] + (offset[i] - m_positionOffset[i]);
}

MirrorDrive::Step MirrorDrive::limit(std::span<const float> shape, const DriveLimits& limits) noexcept {
    const GateCounts counts =
        gateStep(shape.data(), m_base.data(), limits.stroke.overall(), m_from.data(), limits.maxStep, m_command);
    if (counts.notFinite != 0) return {Verdict::NotFinite};
    limits.stroke.clipCells(m_command);
    return counts.largeSteps == 0 ? Step{} : scaleDown(shape, limits);
}

float MirrorDrive::wanted(std::span<const float> shape, float share, std::size_t cell) const noexcept {
    const float whole = shape[cell] + m_base[cell];
    return share == 1 ? whole : m_from[cell] + share * (whole - m_from[cell]);
}

MirrorDrive::Step MirrorDrive::scaleDown(std::span<const float> shape, const DriveLimits& limits) noexcept {
    float largest = 0;
    for (std::size_t i = 0; i < shape.size(); ++i) {
        const float whole = wanted(shape, 1, i);
        // Asking again for what the stroke cut off last time is no new step.
        const auto [low, high] = std::minmax({m_from[i], m_from[i] + m_excess[i]});
        if (std::abs(whole - std::clamp(whole, low, high)) > DriveLimits::kWildSteps * limits.maxStep)
            return {Verdict::Wild};
        if (std::abs(m_command[i] - limits.stroke.at(i).clip(m_from[i])) > limits.maxStep)
            largest = std::max(largest, std::abs(whole - m_from[i]));
    }
    if (largest == 0) return {};
    const float share = limits.maxStep / largest;
    for (std::size_t i = 0; i < shape.size(); ++i) m_command[i] = limits.stroke.at(i).clip(wanted(shape, share, i));
    return {.share = share};
}

void MirrorDrive::giveUp(std::span<const float> shape, float share, const Acceptance& mirror,
                         const Stroke& stroke) noexcept {
    if (mirror.share == 1 && largestMagnitude(mirror.cutOff) == 0) return;
    for (std::size_t i = 0; i < shape.size(); ++i) {
        const float asked = stroke.at(i).clip(wanted(shape, share * mirror.share, i));
        const auto [low, high] = std::minmax({asked, m_position[i], 0.0F});
        m_command[i] = stroke.at(i).clip(std::clamp(asked - mirror.share * mirror.cutOff[i], low, high));
    }
}

float MirrorDrive::stepSize() const noexcept {
    return largestDifference(m_command, m_position);
}

double MirrorDrive::settle(std::span<const float> shape, std::span<const float> coefficients, float share,
                           const Stroke& stroke, Controller& controller) noexcept {
    const std::span<const std::uint8_t> movable = controller.basis().movable();

    for (std::size_t i = 0; i < shape.size(); ++i) m_excess[i] = wanted(shape, share, i) - m_command[i];
    auto [actuators, clipped] = countNonZero(movable, m_excess.data());
    const bool cut = clipped != 0;
    // An actuator with no room to move is unwound, but is not saturated.
    for (std::size_t i = 0; i < stroke.cells().size(); ++i) {
        if (stroke.cells()[i].range() != 0) continue;
        actuators -= movable[i];
        clipped -= m_excess[i] != 0 ? movable[i] : 0;
    }
    const float remaining = 1 - share * m_leak;
    for (float& value : m_leftover) value = std::abs(value) > kLeakedAway ? remaining * value : 0;
    std::copy_n(m_offset, m_position.size(), m_positionOffset.begin());
    notePublished();
    controller.advance(coefficients, share);
    if (!cut && !m_unwinding) return 0;
    for (std::size_t i = 0; i < shape.size(); ++i)
        m_toUnwind[i] = movable[i] != 0 ? remaining * m_toUnwind[i] + m_excess[i] : 0;
    unwind(controller);
    return static_cast<double>(clipped) / std::max(actuators, 1U);
}

void MirrorDrive::unwind(Controller& controller) noexcept {
    const Basis& basis = controller.basis();
    std::size_t affordable = basis.modes() ? divideUp(kUnwindProducts, basis.modeCount()) : m_toUnwind.size();
    for (std::size_t seen = 0; seen < m_toUnwind.size() && affordable > 0; ++seen) {
        const std::size_t actuator = std::exchange(m_nextToUnwind, (m_nextToUnwind + 1) % m_toUnwind.size());
        if (m_toUnwind[actuator] == 0) continue;
        m_excess[actuator] = std::exchange(m_toUnwind[actuator], 0);
        controller.unwind(actuator, m_excess[actuator], m_command[actuator] - m_base[actuator]);
        --affordable;
    }
    m_unwinding = affordable == 0;
    controller.applyLimits();
}

void MirrorDrive::notePublished() noexcept {
    std::ranges::copy(m_command, m_position.begin());
    m_ownPosition = true;
}

void MirrorDrive::zero(const float* offset, const Stroke& stroke) noexcept {
    std::ranges::fill(m_kept, 0);
    std::ranges::fill(m_leftover, 0);
    std::ranges::fill(m_toUnwind, 0);
    gate(m_kept.data(), offset, stroke.overall(), m_command);
    stroke.clipCells(m_command);
    publish({});
    for (std::size_t i = 0; i < m_excess.size(); ++i) m_excess[i] = offset[i] - m_command[i];
    std::copy_n(offset, m_position.size(), m_positionOffset.begin());
    notePublished();
}

bool MirrorDrive::stepTowards(std::span<const float> target, const DriveLimits& limits) noexcept {
    const float distance = largestDifference(target, m_position);
    const float step = std::min(limits.maxStep, limits.defaultMaxStep());
    const float share = distance > step && step > 0 ? step / distance : 1;
    for (std::size_t i = 0; i < target.size(); ++i)
        m_command[i] = limits.stroke.at(i).clip(std::lerp(m_position[i], target[i], share));
    publish({});
    notePublished();
    return share == 1;
}

} // namespace kiloloop
