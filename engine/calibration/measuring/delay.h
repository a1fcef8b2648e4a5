#pragma once

#include "calibration/measuring/poking_bench.h"
#include "calibration/measuring/step_response.h"

namespace kiloloop {

/// Steps a pattern back and forth, each time just after a frame has come, as a loop would. It goes on until the delay
/// is known to a few hundredths of a frame, or for a minute. Throws if the sensor does not follow.
StepResponse measureDelay(PokingBench& bench, std::span<const float> pattern, const Progress& progress);

} // namespace kiloloop
