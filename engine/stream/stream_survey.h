#pragma once

#include "stream/layout.h"
#include "stream/stream_folder.h"

#include <map>

namespace kiloloop {

struct StreamSummary {
    std::string name;
    /// Nothing where the file could not be opened or is damaged.
    std::optional<StreamLayout> layout;
    /// Why it cannot be used; empty if it can.
    std::string problem;
    std::string linkTarget;
    std::uint64_t count = 0;
    double rateHz = 0;
    /// 0 and empty where the last writer has gone.
    int writerPid = 0;
    std::string writerName;
};

/// Lists a folder's streams without disturbing them. Rates are over the time since the look before.
class StreamSurvey {
public:
    explicit StreamSurvey(StreamFolder folder) : m_folder(std::move(folder)) {}

    std::vector<StreamSummary> look();

private:
    StreamFolder m_folder;
    Instant m_lastLook;
    std::map<std::string, std::uint64_t> m_lastCounts;
};

} // namespace kiloloop
