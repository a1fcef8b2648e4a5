#pragma once

#include "loop/building/calibration.h"

namespace kiloloop {

/// For a mirror with channels, whose shape any of its streams may show, the output comes after them.
InputFormats lookAtInputs(const StreamFolder& folder, const Wiring& wiring);

/// Throws unless the stream can take results of that shape.
void requireFittingOutput(const Stream& output, const Shape& shape);

void requireFittingVolts(const Stream& volts, const Calibration& calibration);
/// Throws for an output or a telemetry ring that is there and could not be used. It creates nothing.
void checkExistingStreams(const StreamFolder& folder, const Calibration& calibration);

} // namespace kiloloop
