#include "shared_stream.h"

#include "core/error.h"
#include "core/text.h"

namespace kiloloop {

SharedStream::SharedStream(const std::string& folder, const std::string& name, bool ring)
    : m_slicing(ring ? Slicing::Ring : Slicing::AsFlagged),
      m_stream(StreamFolder{folder}, name, Stream::Access::Look, m_slicing) {
    m_stream.requireUsable();
}

bool SharedStream::await(std::uint64_t seen, Duration timeout, Duration spin) {
    const std::unique_lock lock{m_waiting, std::try_to_lock};
    // Another thread has the semaphore.
    if (!lock) return pollUntil([&] { return m_stream.count() != seen; }, timeout, 50us);
    if (!m_reader) m_reader.emplace(m_stream.folder(), m_stream.name(), m_slicing);
    if (m_reader->stream().inode() != m_stream.inode()) return false;
    return m_reader->await(seen, {std::min(spin, timeout), true}) || m_reader->await(seen, {timeout - spin, false});
}

void SharedStream::write(const void* pixels, PixelType type, const Shape& shape, std::optional<Timestamp> acquired) {
    const std::scoped_lock lock{m_writing};
    if (!m_writer) m_writer.emplace(m_stream.folder(), m_stream.name());
    const StreamLayout& layout = m_writer->stream().layout();
    if (!layout.frameShape().fits(shape)) {
        const auto numpyOrder = [](const Shape& axes) { return std::vector(axes.axes().rbegin(), axes.axes().rend()); };
        throw SetupError{fmt::format("Stream \"{}\" takes frames of shape ({}), not ({}).", m_stream.name(),
                                     fmt::join(numpyOrder(layout.frameShape()), ", "),
                                     fmt::join(numpyOrder(shape), ", "))};
    }
    if (type != layout.type && type != PixelType::F64)
        throw NotReady{fmt::format("Stream \"{}\" is being made anew.", m_stream.name())};
    m_writer->driveAgain(m_otherWriters);
    if (type == layout.type) {
        std::memcpy(m_writer->begin(), pixels, layout.frameBytes);
        m_writer->commit({.acquired = acquired});
    } else {
        m_writer->publish(std::span{static_cast<const double*>(pixels), shape.elements()}, {.acquired = acquired});
    }
    m_writer->release();
}

} // namespace kiloloop
