#pragma once

#include "loop/building/calibration.h"

namespace kiloloop {

using LiveFrames = std::vector<std::pair<Role, Image>>;

/// A calibration, and when it came into force.
struct CalibrationInForce {
    std::shared_ptr<const Calibration> calibration;
    /// The images that are read from streams with each frame, as they then stood.
    LiveFrames liveFrames;
    /// The number, in the loop's timing ring, of the first frame that it was or will be used for.
    std::uint64_t firstFrame = 0;
    double unixSeconds = 0;
    /// Null unless tuning has put some into force.
    std::shared_ptr<const FilterBank> learned;
};

/// Hears of every change to a running loop, however briefly it lasts. Called on the thread that makes the change, which
/// it must not hold up.
class LoopObserver {
public:
    virtual ~LoopObserver() = default;

    /// The telemetry rings of these settings exist, some perhaps anew, and are about to be written.
    virtual void ringsReady(const LoopSettings& settings) = 0;
    virtual void cameIntoForce(const CalibrationInForce& news) = 0;
};

} // namespace kiloloop
