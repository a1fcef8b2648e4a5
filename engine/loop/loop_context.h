#pragma once

#include "core/event_log.h"
#include "loop/loop_directory.h"
#include "loop/loop_reporter.h"
#include "ranks/ranks.h"
#include "stream/create_stream.h"
#include "stream/writer_watch.h"

namespace kiloloop {

/// Where loops live.
struct LoopContext {
    StreamFolder folder;
    StreamStyle style;
    EventLog& events;
    std::shared_ptr<LoopDirectory> directory = std::make_shared<LoopDirectory>();
    std::shared_ptr<const Ranks> ranks = std::make_shared<Ranks>();
};

/// The parts of one loop that all of its threads may use.
struct LoopShared {
    const LoopContext context;
    const std::string name;
    LoopMetrics metrics{};
    /// Shared with the loops that follow this one, which may outlive it.
    const std::shared_ptr<LoopSwitch> loopSwitch = std::make_shared<LoopSwitch>();
    /// Of a mirror with channels: shared with the control loops that write them.
    const std::shared_ptr<CombinerAccess> combinerAccess = std::make_shared<CombinerAccess>();
    LoopReporter reporter{name, context.events, metrics, *loopSwitch};
    /// Other programs that write the output.
    WriterWatch otherWriters{};
    /// Ends a wait for a stalled device.
    std::atomic<bool> abandoned{false};
};

} // namespace kiloloop
