#pragma once

#include "realtime/sensor_path.h"

namespace kiloloop {

/// The way of a frame, or of each of its bands, from one camera to the output.
class CameraPath final : public SensorPath {
public:
    using SensorPath::SensorPath;

    void turn(Pipeline& pipeline) noexcept override;
    bool midFrame() const noexcept override { return feed(0).midFrame(); }

private:
    void startFrameAgain(const Pipeline& /*pipeline*/) noexcept override { feed(0).rewind(); }
    void process(Pipeline& pipeline, FrameBand band, Instant arrived) noexcept;
};

} // namespace kiloloop
