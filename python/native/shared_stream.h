#pragma once

#include "stream/ring_follower.h"
#include "stream/stream_images.h"
#include "stream/stream_reader.h"
#include "stream/stream_writer.h"

namespace kiloloop {

/// One opening of a stream, for Python's threads to share. It claims a semaphore only once it waits, and holds the
/// right to write only for the length of a frame.
class SharedStream {
public:
    SharedStream(const std::string& folder, const std::string& name, bool ring);

    const Stream& stream() const noexcept { return m_stream; }

    /// Whether the count has moved from `seen` within that time, for the first `spin` of which it does not sleep.
    bool await(std::uint64_t seen, Duration timeout, Duration spin);
    /// `type` is the stream's own, or F64.
    void write(const void* pixels, PixelType type, const Shape& shape, std::optional<Timestamp> acquired);

private:
    Slicing m_slicing;
    Stream m_stream;
    std::mutex m_waiting;
    std::optional<StreamReader> m_reader;
    std::mutex m_writing;
    std::optional<StreamWriter> m_writer;
    WriterWatch m_otherWriters;
};

} // namespace kiloloop
