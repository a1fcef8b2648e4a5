#pragma once

#include "image/image.h"
#include "mirror/interlocks/interlocks.h"
#include "mirror/mirror_drive.h"

namespace kiloloop {

/// The last stage's arithmetic and limits, from a result to what is published. It never changes.
struct OutputCalibration {
    Shape shape;
    /// Without a mirror, only the stroke counts.
    DriveLimits limits;
    /// Null for none. Where it comes from a stream, this is the frame that was read with the other images.
    std::shared_ptr<const Image> offset;
    /// Empty unless the offset is followed.
    std::string offsetStream;
    /// Whether the output is a mirror, so that a followed offset must not rail it.
    bool isMirror = false;
    InterlockLimits interlocks;
};

} // namespace kiloloop
