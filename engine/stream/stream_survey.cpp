#include "stream/stream_survey.h"

#include "core/error.h"
#include "core/text.h"
#include "stream/stream.h"

#include <utility>

namespace kiloloop {
namespace {

StreamSummary summarise(const StreamFolder& folder, const std::string& name) {
    StreamSummary summary{.name = name};
    try {
        std::error_code notALink;
        summary.linkTarget = std::filesystem::read_symlink(folder.fileOf(name), notALink);
        const Stream stream{folder, name, Stream::Access::Look};
        summary.layout = stream.layout();
        summary.count = stream.count();
        summary.writerPid = stream.liveWriter();
        if (summary.writerPid != 0)
            summary.writerName = readSystemLine(fmt::format("/proc/{}/comm", summary.writerPid));
        stream.requireUsable();
    } catch (const Error& error) {
        summary.problem = error.what();
    }
    return summary;
}

} // namespace

std::vector<StreamSummary> StreamSurvey::look() {
    const Instant now = Clock::now();
    const double seconds = toSeconds(now - std::exchange(m_lastLook, now));
    const auto earlier = std::exchange(m_lastCounts, {});
    std::vector<StreamSummary> summaries;
    for (const std::string& name : m_folder.names()) {
        StreamSummary& summary = summaries.emplace_back(summarise(m_folder, name));
        if (const auto before = earlier.find(name); before != earlier.end() && summary.count > before->second) {
            summary.rateHz = static_cast<double>(summary.count - before->second) / seconds;
        }
        m_lastCounts[name] = summary.count;
    }
    return summaries;
}

} // namespace kiloloop
