#pragma once

#include "image/image.h"
#include "stream/create_stream.h"
#include "stream/stream.h"

namespace kiloloop {

struct StreamFrame {
    RawImage image;
    std::uint64_t number = 0;
};

/// A whole copy of the newest frame, posted or not. Throws NotReady if a writer is in the way for all of `timeout`.
StreamFrame copyNewestFrame(const Stream& stream, Duration timeout = 500ms);

/// The frames that a ring holds, oldest first, as a cube.
RawImage copyRing(const Stream& stream);

/// Publishes an image. A missing stream is created as float32, or float64 where that would lose digits. One that is
/// there is written if it fits and, only with `Overwrite::Allow`, made anew if it does not.
void publishImage(const StreamFolder& folder, const std::string& name, const BasicImage<double>& image,
                  const StreamStyle& style, Overwrite overwrite);

} // namespace kiloloop
