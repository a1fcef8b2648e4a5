#pragma once

#include "core/host_memory.h"
#include "stream/stream.h"

#include <functional>

namespace kiloloop {

struct FollowedFrame {
    std::uint64_t number = 0;
    /// When it was published, or else when we saw it.
    Timestamp written;
    /// The camera's time, which loops pass on.
    Timestamp acquired;
    std::span<const std::byte> pixels;
};

/// Visits every frame of a stream once and in order, as far as its ring still holds them. Claims no semaphore.
class RingFollower {
public:
    enum class From : std::uint8_t { Oldest, Now };

    RingFollower(const Stream& stream, From from);

    /// Hands over whole copies of the frames published since the last call, up to `most`. Returns how many.
    std::size_t catchUp(const std::function<void(const FollowedFrame&)>& visit, std::size_t most = SIZE_MAX);
    /// The number of the last frame visited or given up on.
    std::uint64_t position() const { return m_position; }

private:
    const Stream& m_stream;
    std::uint64_t m_position;
    AlignedVector<std::byte> m_copy;
};

} // namespace kiloloop
