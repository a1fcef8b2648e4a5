#pragma once

#include "image/stack.h"
#include "loop/settings.h"
#include "sensor/sensor_input.h"

namespace kiloloop {

/// The shape of a pixel sensor's frame, for settings with that sensor alone. Without an input, it is guessed from the
/// loop's images. Throws, with advice, if the matrix is for this sensor alone and does not fit it.
Shape fitPixels(const LoopSettings& settings, const std::optional<InputFormat>& input);

/// The same for a sensor that has only some of the matrix's columns, or no matrix yet. Throws NotReady if nothing shows
/// its shape yet.
Shape shapeWithoutMatrix(const LoopSettings& settings, const std::optional<InputFormat>& input);

/// The shape of the matrix's result. Throws, with advice, unless its columns are the values of the sensors.
Shape fitMatrix(const LoopSettings& settings, std::span<const std::shared_ptr<const SensorCalibration>> sensors);

/// The mirror's shape, from 'modes'. Throws, with advice, unless there are that many modes.
Shape fitModes(const LoopSettings& settings, std::size_t count);

/// Decides whether a stream with three axes and no flag is a ring, by what the loop's images fit.
InputFormat settleSlicing(const InputFormat& input, const LoopSettings& settings);

/// The input, as a message names it.
std::string inputName(const LoopSettings& settings, bool known);

} // namespace kiloloop
