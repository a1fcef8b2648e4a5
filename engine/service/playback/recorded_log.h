#pragma once

#include "core/event_log.h"
#include "core/files.h"

namespace kiloloop {

/// What a recording's logs say: the events, and when each calibration came into force.
struct RecordedLog {
    struct Calibration {
        std::string loop;
        double time = 0;
        Path file;
    };

    /// Lines that are not events are passed over. A folder may have no log.
    static RecordedLog read(const Path& folder);

    /// Both are in the order of time.
    std::vector<Event> events;
    std::vector<Calibration> calibrations;
};

} // namespace kiloloop
