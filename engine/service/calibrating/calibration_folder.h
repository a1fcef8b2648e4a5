#pragma once

#include "calibration/inverting/inversion.h"
#include "config/json.h"
#include "loop/settings.h"

namespace kiloloop {

/// Saves a response, its inverse, and the dark and reference of `measuredWith`. Gives the keys that make a control loop
/// use just those.
Json saveCalibrationFolder(const Path& folder, const Image& response, const Inversion& inversion, double cut,
                           const LoopSettings& measuredWith);

} // namespace kiloloop
