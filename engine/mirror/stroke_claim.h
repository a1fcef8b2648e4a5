#pragma once

#include "core/file_descriptor.h"
#include "mirror/stroke.h"
#include "stream/stream_folder.h"

namespace kiloloop {

struct ClaimedStroke {
    std::string loop;
    /// The stream's name as the loop has it, which may be a link.
    std::string stream;
    Stroke stroke;
    /// The streams that are added up to make it, if it is a mirror with channels. Its empty cells then have no range.
    std::vector<std::string> channels;
    /// Whether a controller writes it.
    bool controlled = false;

    bool operator==(const ClaimedStroke&) const = default;
};

/// Tells every process that shares the stream folder what stroke a loop gives its mirror. It is a hidden file there,
/// which counts only while it is locked, so the claim ends with the process however that ends.
class StrokeClaim {
public:
    StrokeClaim(const StreamFolder& folder, ClaimedStroke claimed);
    StrokeClaim(const StrokeClaim&) = delete;
    StrokeClaim& operator=(const StrokeClaim&) = delete;
    ~StrokeClaim();

    const ClaimedStroke& claimed() const { return m_claimed; }

private:
    ClaimedStroke m_claimed;
    Path m_file;
    FileDescriptor m_lock;
};

/// The claims that hold for this stream, under any of its names. It removes those of processes that have ended.
std::vector<ClaimedStroke> claimsOn(const StreamFolder& folder, const std::string& stream);
/// Those of the mirrors that have it for a channel.
std::vector<ClaimedStroke> claimsThrough(const StreamFolder& folder, const std::string& channel);

} // namespace kiloloop
