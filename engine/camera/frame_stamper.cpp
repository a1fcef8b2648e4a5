#include "camera/frame_stamper.h"

#include <algorithm>
#include <utility>

namespace kiloloop {

std::optional<FrameOrigin> FrameStamper::stamp(const CameraFrame& frame, Timestamp arrived) noexcept {
    // GigE Vision 1 counts from 1 to this, and then begins again.
    constexpr std::int64_t kShortCycle = 65535;
    constexpr std::int64_t kMaxOvertaken = 64;
    auto step = static_cast<std::int64_t>(frame.number - m_lastNumber.value_or(frame.number - 1));
    if (m_lastNumber <= kShortCycle && frame.number <= kShortCycle && std::abs(step) > kShortCycle / 2)
        step += step < 0 ? kShortCycle : -kShortCycle;
    const bool clockWentBack = frame.time < m_lastTime;
    if (step < 0 && step >= -kMaxOvertaken && clockWentBack) return {};
    m_lastNumber = frame.number;
    return FrameOrigin{frame.number, onHostClock(frame.time, arrived),
                       static_cast<std::uint64_t>(std::max<std::int64_t>(step - 1, 0))};
}

// Most cameras count from when they were switched on. The frame that came soonest then shows the offset best, and the
// offset may creep up as fast as two quartz clocks drift apart.
Timestamp FrameStamper::onHostClock(std::chrono::nanoseconds time, Timestamp arrived) noexcept {
    constexpr int kPerDrift = 10'000;
    const std::chrono::nanoseconds elapsed = time - std::exchange(m_lastTime, time);
    if (time <= 0ns || elapsed == 0ns) return arrived;
    const std::chrono::nanoseconds lag =
        std::chrono::seconds{arrived.seconds} + std::chrono::nanoseconds{arrived.nanoseconds} - time;
    const bool sameClock = lag >= 0ns && lag < 1s; // As with PTP.
    m_offset = sameClock ? 0ns : m_offset && elapsed > 0ns ? std::min(lag, *m_offset + elapsed / kPerDrift) : lag;
    const std::chrono::nanoseconds acquired = time + *m_offset;
    return {acquired / 1s, (acquired % 1s).count()};
}

} // namespace kiloloop
