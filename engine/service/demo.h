#pragma once

#include "config/configuration.h"
#include "loop/loop.h"

namespace kiloloop {

/// The built-in telescope in calm air, a control loop with no calibration yet, and then its mirror.
Configuration demoConfiguration();

/// What an engineer would do: calibrates the loop in calm air, and closes it on a windy night.
void calibrateDemo(const LoopContext& context, Simulator& simulator, Loop& control, const std::stop_token& stop);

} // namespace kiloloop
