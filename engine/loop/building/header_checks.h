#pragma once

#include "loop/settings.h"

namespace kiloloop {

/// What a loop with these settings does to that sensor's frames, for the header of an image that is made of them.
SensorProvenance provenanceOf(const LoopSettings& settings, std::size_t sensor, PixelType type);

/// Throws where the headers of a loop's images show that they do not belong together, or not in this loop. A dark or a
/// reference that was taken live is left out, since each must be taken before the other can be.
void requireMatchingHeaders(const LoopSettings& settings);

/// Why some sensor's reference, however it was got, does not suit its frames; empty if all do.
std::string mismatchOfReferences(const LoopSettings& settings);

} // namespace kiloloop
