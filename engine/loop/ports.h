#pragma once

#include "loop/calibration.h"
#include "stream/create_stream.h"
#include "stream/stream_writer.h"

namespace kiloloop {

/// The streams that a loop is attached to.
struct Ports {
    /// Attaches to the input. The output follows once its shape is known.
    Ports(const StreamFolder& folder, const Wiring& wiring, Slicing slicing);

    /// Takes the output for this loop, and says whether it had to be created.
    bool openOutput(const Calibration& calibration, const StreamStyle& style, WriterWatch& rivals);

    StreamWriter& writer() const noexcept { return *output; }
    /// Gives back the semaphore and the locks at once, though others may keep the mappings for a while.
    void letGo() noexcept;

    StreamReader input;
    InputFormat format;
    FrameSource source;
    std::unique_ptr<StreamWriter> output;
    /// Whether others may drive the output while the loop is open.
    bool sharesOutput;
};

/// Throws unless the stream can take the calibration's results.
void requireFittingOutput(const Stream& output, const Calibration& calibration);

} // namespace kiloloop
