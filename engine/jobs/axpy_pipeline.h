#pragma once

#include "jobs/axpy.h"
#include "parallel/executor.h"

namespace kiloloop {

/// Two vectors in memory that every device can reach at full speed.
struct AxpyVectors {
    /// Refuses at once what the host cannot hold.
    AxpyVectors(std::size_t elements, std::span<const DeviceId> devices);

    std::size_t size;
    std::shared_ptr<float> x;
    std::shared_ptr<float> y;
};

/// Replaces y. The plan must name its devices. Leaves `wrong` at 0.
AxpyReport runAxpy(const AxpyVectors& vectors, const AxpyPlan& plan, const Progress& progress);

/// Seconds for both vectors to go to the GPU while one comes back. Spoils y.
double timePlainCopies(const AxpyVectors& vectors, DeviceId gpu);

} // namespace kiloloop
