#include "gpu_fault.h"

#include "parallel/for_each.h"

namespace kiloloop::test {

void causeGpuFault() {
    parallel::Executor gpu{DeviceId{0}};
    parallel::forEach(gpu, {0, 1}, [] KILOLOOP_ANYWHERE(parallel::Index) {
#ifdef __CUDA_ARCH__
        __trap();
#endif
    });
}

} // namespace kiloloop::test
