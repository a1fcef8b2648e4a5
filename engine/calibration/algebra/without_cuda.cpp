#include "calibration/algebra/linear_algebra.h"
#include "device/device_id.h"

namespace kiloloop {

std::unique_ptr<LinearAlgebra> makeGpuAlgebra(int gpu) {
    DeviceId{gpu}.requirePresent(); // It throws, with the reason.
    return nullptr;
}

} // namespace kiloloop
