#pragma once

#include "parallel/executor.h"

namespace kiloloop {

/// The median seconds for a flag to go from the host to a spinning kernel and back.
double timeFlagEcho(parallel::Executor& gpu);

/// One of the primitives of `parallel/`, and what it is measured against.
struct PrimitiveResult {
    std::string name;
    std::string baseline;
    double gigabytesPerSecond = 0;
    double baselineGigabytesPerSecond = 0;
};

/// forEach and reduce on 1 GiB, and matVec on a stored matrix of the `zonal` shape.
std::vector<PrimitiveResult> timePrimitives(parallel::Executor& gpu);

/// Bytes a second.
double measureDeviceRead(parallel::Executor& gpu);
double measureBus(parallel::Executor& gpu);

/// Lets go of the lines that a resident kernel asked L2 to keep, so that the next contender has all of it.
void releaseL2(GpuContext& gpu);

} // namespace kiloloop
