#pragma once

#include "config/configuration.h"
#include "loop/loop.h"

namespace kiloloop {

/// The built-in telescope, a control loop with no calibration yet, and then its mirror.
Configuration demoConfiguration();

/// What an engineer would do: measures the response in calm air, inverts it, loads it and closes the loop.
void calibrateDemo(const LoopContext& context, Simulator& simulator, Loop& control, const std::stop_token& stop);

} // namespace kiloloop
