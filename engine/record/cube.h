#pragma once

#include "core/files.h"
#include "stream/ring_follower.h"

namespace kiloloop {

/// Frames of one stream on their way to one file.
struct Cube {
    void add(const FollowedFrame& frame);
    /// The frames along the last axis, in their own pixel type, then the table FRAMES. Never replaces a file.
    void write(const Path& file) const;

    std::string stream;
    Shape frameShape;
    PixelType type = PixelType::F32;
    std::vector<std::byte> pixels;
    std::vector<long long> counts;
    std::vector<double> times;
    std::vector<double> acquisitions;
    /// Frames that were lost among these, or just before them.
    std::uint64_t lost = 0;
};

} // namespace kiloloop
