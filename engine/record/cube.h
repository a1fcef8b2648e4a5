#pragma once

#include "core/files.h"
#include "stream/ring_follower.h"

namespace kiloloop {

/// Frames of one stream on their way to one file.
struct Cube {
    /// `keywords` are the stream's, as they stood when the frame was read.
    void add(const FollowedFrame& frame, const std::vector<StreamKeyword>& keywords);
    /// The frames along the last axis, in their own pixel type, then the tables. Never replaces a file.
    void write(const Path& file) const;

    std::string stream;
    Shape frameShape;
    PixelType type = PixelType::F32;
    /// What each value of a frame is, where the recorder has been told.
    std::vector<std::string> valueNames;
    std::vector<std::byte> pixels;
    std::vector<long long> counts;
    std::vector<double> times;
    std::vector<double> acquisitions;
    /// Frames that were lost among these, or just before them; in a stream's last file, also after them.
    std::uint64_t lost = 0;
    /// Every keyword at the first frame, and then each change, with its frame's number.
    std::vector<std::pair<long long, StreamKeyword>> keywordChanges;
    std::vector<StreamKeyword> lastKeywords;
};

} // namespace kiloloop
