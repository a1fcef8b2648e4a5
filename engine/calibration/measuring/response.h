#pragma once

#include "calibration/measuring/poking_bench.h"

namespace kiloloop {

struct Response {
    /// One sensor frame for each actuator, for unit stroke.
    Image stack;
    /// From a command to the first frame that shows nearly all of it.
    unsigned delayFrames = 0;
};

/// Finds the delay, and then pushes and pulls each pattern, so that what changes slowly cancels.
Response measureResponse(const StreamFolder& folder, const MeasureRequest& request, const Progress& progress);

} // namespace kiloloop
