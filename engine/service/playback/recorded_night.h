#pragma once

#include "core/files.h"
#include "tuning/replay.h"

namespace kiloloop {

/// What `replay` needs of a recording, or of a table of open-loop values.
struct RecordedNight {
    struct Request {
        /// A folder from `ctl record`, or an image with a row of modes for each frame.
        Path path;
        /// Empty where the folder has one control loop.
        std::string loop;
        std::optional<double> delay;
        /// The last so many are read.
        std::size_t maxFrames = 0;
    };

    /// Of a recording it reads the residuals and the commands, so the loop need not have had an `_open` ring.
    static RecordedNight read(const Request& request, const Progress& progress);

    OpenLoopValues open;
    double delay = 0;
    /// The loop's own, where they are known.
    std::optional<double> gain;
    std::optional<double> leak;
};

} // namespace kiloloop
