#pragma once

#include "core/files.h"

#include <QtGlobal>
#include <fmt/format.h>

namespace kiloloop::test {

struct Usage {
    double kibibytes = 0;
    std::ptrdiff_t descriptors = 0;
};

/// Of its own memory: a ring's pages count only once they have been touched.
inline Usage usageOf(qint64 pid) {
    const Path process = fmt::format("/proc/{}", pid);
    const std::string own = readSystemField(process / "status", "RssAnon");
    return {std::stod(own.empty() ? readSystemField(process / "status", "VmRSS") : own),
            std::distance(std::filesystem::directory_iterator{process / "fd"}, {})};
}

} // namespace kiloloop::test
