#include "jobs/bench/contender.h"
#include "jobs/bench/gpu_probes.h"

// Nothing calls these: without CUDA there is no GPU to give them.
namespace kiloloop {
namespace {

[[noreturn]] void refuse() {
    throw SetupError{"kiloloop was built without CUDA."};
}

} // namespace

void addGpuBaselines(Contenders& /*contenders*/, const BenchWorkload& /*workload*/, GpuContext& /*gpu*/) {
    refuse();
}
double timeFlagEcho(parallel::Executor& /*gpu*/) {
    refuse();
}
std::vector<PrimitiveResult> timePrimitives(parallel::Executor& /*gpu*/) {
    refuse();
}
double measureDeviceRead(parallel::Executor& /*gpu*/) {
    refuse();
}
double measureBus(parallel::Executor& /*gpu*/) {
    refuse();
}
void releaseL2(GpuContext& /*gpu*/) {
    refuse();
}

} // namespace kiloloop
