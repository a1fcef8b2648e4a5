#pragma once

#include "mvm/mvm_spec.h"
#include "stream/stream_reader.h"

namespace kiloloop {

/// What a loop knows of its input.
struct InputFormat {
    /// Throws if the stream cannot give frames in that many bands.
    static InputFormat of(const Stream& stream, unsigned bands);

    /// Of the whole frame, also where it comes in bands.
    Shape shape;
    PixelType type = PixelType::F32;
    Slicing slicing = Slicing::AsFlagged;
    /// For a stream with three axes and no flag, which may be a ring of milk's or one frame: the shape of a slice.
    std::optional<Shape> slice;
    /// Where it comes in bands, the frame that they make one above another; `shape` is then flat.
    std::optional<Shape> stackedBands;
};

/// One for each of a loop's sensors; nothing where its stream is not there.
using InputFormats = std::vector<std::optional<InputFormat>>;

/// A camera's stream, attached for reading.
struct SensorInput {
    SensorInput(const StreamFolder& folder, const std::string& name, unsigned bands, Slicing slicing);

    const Stream& stream() const noexcept { return reader.stream(); }

    StreamReader reader;
    InputFormat format;
    FrameSource source;
};

} // namespace kiloloop
