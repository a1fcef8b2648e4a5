#pragma once

#include "core/error.h"
#include "stream/ring_follower.h"

namespace kiloloop::ui {

/// Follows one of a loop's telemetry rings through being absent and made anew. For one worker thread.
class RingWatch {
public:
    /// Says whether it is now another ring than before, or none, so that what was gathered no longer applies.
    bool aim(const std::string& folder, const std::string& name, RingFollower::From from) {
        if (m_follower && m_stream->name() == name && m_stream->folder().path() == folder && !m_stream->stale())
            return false;
        m_follower.reset();
        try {
            m_stream.emplace(StreamFolder{folder}, name, Stream::Access::Look).requireUsable();
            m_follower.emplace(*m_stream, from);
        } catch (const SetupError&) { // NOLINT(bugprone-empty-catch): the loop has not run yet.
        }
        return true;
    }

    /// Hands over each new slice's values, and when its frame was acquired.
    void catchUp(const std::function<void(std::span<const double>, double)>& visit) {
        if (!m_follower) return;
        std::vector<double> values(m_stream->layout().frameShape().elements());
        m_follower->catchUp([&](const FollowedFrame& frame) {
            decodePixels<double>(m_stream->layout().type, frame.pixels.data(), values);
            visit(values, frame.times.acquired.inSeconds());
        });
    }

private:
    std::optional<Stream> m_stream;
    std::optional<RingFollower> m_follower;
};

} // namespace kiloloop::ui
