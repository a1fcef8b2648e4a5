#pragma once

#include "core/host_memory.h"
#include "stream/stream_reader.h"
#include <atomic>
#include <limits>
#include <span>

namespace kiloloop {

/// One of the streams that a mirror adds up, and its last good frame. All but the constructor are for the frame path,
/// and unless a method says otherwise, for one thread at a time.
class Channel {
public:
    enum class News : std::uint8_t { None, Taken, Torn, NotFinite };

    Channel(const StreamFolder& folder, const std::string& name);

    const Stream& stream() const noexcept { return m_reader.stream(); }
    std::span<const float> values() const noexcept { return m_values; }
    /// Most of a mirror's channels hold only zeros, and need not be added.
    bool unused() const noexcept { return m_unused; }

    /// Any thread, off the frame path. Whether its name now leads to another stream.
    [[nodiscard]] bool remade() const { return stream().stale() && stream().folder().has(stream().name()); }
    /// Any thread. Whether `refresh` has a frame to look at.
    [[nodiscard]] bool hasNews() const noexcept;
    /// Cells that are 0 in `real` may hold anything.
    [[nodiscard]] News refresh(std::span<const std::uint8_t> real) noexcept;
    /// For a frame that has just been published by a loop that added it up itself.
    void noteOwnFrame(std::span<const float> values) noexcept;
    /// A stream that has been made anew holds only zeros, which do not count until it is written.
    void carryOnFrom(const Channel& earlier) noexcept;

    /// These two are for the mirror's own thread, at any time.
    void awaitNews(Duration timeout) noexcept { std::ignore = m_reader.await(m_seen, {timeout}); }
    /// True, once, when a writer has been in the middle of one frame for so long that it must have died there.
    [[nodiscard]] bool takeAbandonedWrite(Instant now) noexcept;

private:
    StreamReader m_reader;
    std::atomic<std::uint64_t> m_seen{std::numeric_limits<std::uint64_t>::max()};
    AlignedVector<float> m_values;
    AlignedVector<float> m_candidate;
    bool m_unused = true;
    /// The count at which the stream was found being written, and since when it has been.
    std::optional<std::pair<std::uint64_t, Instant>> m_writing;
};

} // namespace kiloloop
