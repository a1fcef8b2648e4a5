#pragma once

#include "camera/camera_device.h"
#include "loop/settings.h"
#include "simulator/simulator.h"

namespace kiloloop {

/// Throws if two loops share a name or write one stream, or if any feeds itself, also through links or other loops.
void requireSoundWiring(const StreamFolder& folder, std::span<const LoopSettings> loops,
                        const std::optional<SimulatorSettings>& simulator, std::span<const CameraSettings> cameras);

/// Throws unless the loop that `follower` names in 'follows', if any, is a control loop that can be closed first.
void requireLeader(std::span<const LoopSettings> loops, const LoopSettings& follower);

} // namespace kiloloop
