#pragma once

#include "camera/camera_device.h"
#include "stream/stream_writer.h"

namespace kiloloop {

/// Turns a camera's own frame numbers and times into a stream's, for one connection.
class FrameStamper {
public:
    /// Nothing for a frame that comes after a later one.
    std::optional<FrameOrigin> stamp(const CameraFrame& frame, Timestamp arrived) noexcept;

private:
    Timestamp onHostClock(std::chrono::nanoseconds time, Timestamp arrived) noexcept;

    std::optional<std::uint64_t> m_lastNumber;
    std::chrono::nanoseconds m_lastTime{};
    /// From the camera's clock to the host's.
    std::optional<std::chrono::nanoseconds> m_offset;
};

} // namespace kiloloop
