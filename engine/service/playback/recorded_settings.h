#pragma once

#include "loop/settings.h"

namespace kiloloop {

/// A loop's settings from a file in a recording's folder `calibration`. No image is loaded, but where the loop took its
/// `delay` from its matrix, that is read from the header.
LoopSettings readRecordedSettings(const Path& file);

} // namespace kiloloop
