#pragma once

#include "record/cube.h"
#include "stream/stream_reader.h"

namespace kiloloop {

/// Collects every frame of one stream, from now on, into cubes, and goes on when the stream is made anew.
class StreamTap {
public:
    struct Listener {
        std::function<void(Cube)> cubeFull;
        std::function<void(std::uint64_t lost)> gap;
        std::function<void()> remade;
    };

    /// Throws if the stream is not there, or cannot be used.
    StreamTap(StreamFolder folder, std::string name, Listener listener);

    /// Waits briefly for frames, takes at most that many, and says how many it took.
    std::size_t collect(std::size_t most);
    void flush();

private:
    void open(RingFollower::From from);
    void take(const FollowedFrame& frame);
    void countGapUpTo(std::uint64_t number);

    StreamFolder m_folder;
    std::string m_name;
    Listener m_listener;
    std::optional<Stream> m_stream;
    /// Only where the ring is too shallow to be polled.
    std::optional<StreamReader> m_reader;
    std::optional<RingFollower> m_follower;
    std::uint64_t m_accounted = 0;
    Cube m_cube;
    Instant m_cubeBegun;
    Instant m_nextCheck;
};

} // namespace kiloloop
