#pragma once

#include "service/calibrating/loop_calibration.h"

namespace kiloloop {

/// One page of HTML, with its pictures in it.
std::string calibrationReport(const LoopCalibration& calibration, const Wiring& wiring);

} // namespace kiloloop
