#pragma once

#include "loop/loop.h"
#include "record/recorder.h"

namespace kiloloop {

/// Records a loop's telemetry rings, and beside them the events and each calibration that is in force meanwhile.
std::shared_ptr<Recorder> recordLoop(const std::shared_ptr<Loop>& loop, const StreamFolder& streams, const Path& folder,
                                     EventLog& events);

} // namespace kiloloop
