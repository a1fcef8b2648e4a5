#pragma once

#include "loop/loop.h"
#include "record/recorder.h"

namespace kiloloop {

/// Records the telemetry rings of `loops`, which are one loop and then those that feed it, and beside them the events
/// and every calibration that is in force meanwhile.
std::shared_ptr<Recorder> recordLoops(std::span<const std::shared_ptr<Loop>> loops, const LoopContext& context,
                                      const Path& folder);

} // namespace kiloloop
