#pragma once

#include "loop/building/calibration.h"

namespace kiloloop {

/// Checks a loop as far as can be done without starting it, and says in a sentence what it would do.
std::string previewLoop(const StreamFolder& folder, LoopSettings settings);

} // namespace kiloloop
