#pragma once

#include "stream/stream_folder.h"

namespace kiloloop {

struct Finding {
    std::string topic;
    std::string text;
    /// Empty where all is well.
    std::string remedy;
};

/// What on this host will cost latency or access. It only reads.
std::vector<Finding> examineHost(const StreamFolder& folder);

} // namespace kiloloop
