#pragma once

#include "service/calibrating/measuring_fields.h"
#include "service/engine.h"

namespace kiloloop {

/// The commands `measure` and `calibrate`, which work through a loop's own sensors and mirror. Each returns the fields
/// of its answer. If it fails or is cancelled, the mirror and the loop are as they were, and nothing has been saved.
Json measureThroughLoop(Engine& engine, Loop& loop, const MeasuringFields& fields, Instant askedAt);
Json calibrateLoop(Engine& engine, Loop& loop, const MeasuringFields& fields, Instant askedAt);

} // namespace kiloloop
