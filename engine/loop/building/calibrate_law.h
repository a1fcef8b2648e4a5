#pragma once

#include "loop/settings.h"

namespace kiloloop {

/// For modes with those integrator gains, of which a 0 marks one that is not driven. `factors` are the modal gains, or
/// empty.
LawCalibration calibrateLaw(const LoopSettings& settings, std::vector<float> gains, std::span<const float> factors);

} // namespace kiloloop
