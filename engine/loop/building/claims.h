#pragma once

#include "loop/building/calibration.h"
#include "mirror/stroke_claim.h"

namespace kiloloop {

/// What other programs must keep to on a loop's outputs. `calibration` is null while a stream that it needs is missing.
std::vector<ClaimedStroke> claimsOf(const LoopSettings& settings, const Calibration* calibration);

} // namespace kiloloop
