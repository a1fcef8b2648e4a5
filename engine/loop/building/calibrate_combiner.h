#pragma once

#include "loop/settings.h"
#include "mirror/channel_sum.h"
#include "mirror/output_calibration.h"
#include "sensor/sensor_input.h"

namespace kiloloop {

/// The shape of a mirror with channels. `streams` are the formats of its channels and then of its output.
Shape shapeOfChannels(const Wiring& wiring, const InputFormats& streams);

CombinerCalibration calibrateCombiner(const LoopSettings& settings, const OutputCalibration& output);

} // namespace kiloloop
