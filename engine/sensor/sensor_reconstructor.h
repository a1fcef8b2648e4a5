#pragma once

#include "mvm/matrix_reconstructor.h"
#include "sensor/sensor_calibration.h"

namespace kiloloop {

/// From one sensor's pixels to the result of `spec`, on those members. A Shack-Hartmann's centroids are found by the
/// devices if all of them can do that, and otherwise by the host.
std::unique_ptr<Reconstructor> makeSensorReconstructor(const SensorCalibration& sensor, MvmSpec spec,
                                                       std::span<const MatrixReconstructor::Member> members);

} // namespace kiloloop
