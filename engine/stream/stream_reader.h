#pragma once

#include "stream/semaphores.h"

namespace kiloloop {

/// One wait for a frame. It sleeps on the stream's semaphore, unless it `spins`.
struct Wait {
    Duration timeout{};
    bool spins = false;
};

/// Waits for a stream's frames. They are known by `cnt0` alone; posts only wake us.
class StreamReader {
public:
    StreamReader(const StreamFolder& folder, const std::string& name, Slicing slicing = Slicing::AsFlagged);

    const Stream& stream() const noexcept { return m_stream; }

    bool hasSemaphore() const noexcept { return m_semaphore.has_value(); }
    /// For when the mapping must outlive the reading. Nothing may be awaited afterwards.
    void giveBackSemaphore() noexcept { m_claim.giveBack(); }
    /// Whether what is mapped can no longer be trusted.
    bool disturbed() const noexcept { return m_stream.disturbed() || m_claim.revoked(); }

    /// Whether several posts in a row have come with no new count, so that their frames cannot be seen.
    bool postsWithoutCounting() const noexcept { return m_postsWithoutFrame >= 4; }

    /// The newest frame, once `cnt0` differs from `seen` and the writer is out of the way.
    /// Nothing after the timeout or an interruption.
    std::optional<FramePlace> await(std::uint64_t seen, Wait wait) noexcept;
    /// Any thread. Ends the wait in progress, or else the next.
    void interrupt() noexcept;

private:
    bool takePosts() noexcept;
    void pause(Instant now, Duration left) noexcept;

    Stream m_stream;
    SemaphoreClaim m_claim;
    std::optional<Semaphore> m_semaphore;
    /// A frame that is caught by spinning is posted later, and that post must not end the next sleep.
    bool m_caughtBySpinning = false;
    /// The count at the last pause, and when it was first seen.
    std::uint64_t m_quietCount = 0;
    Instant m_quietSince = Clock::now();
    std::atomic<bool> m_interrupted{false};
    /// Whether a waiting post may be that of `interrupt`.
    std::atomic<bool> m_postedOurselves{false};
    unsigned m_postsWithoutFrame = 0;
    /// When a post came whose frame we have yet to see: pyMilk posts before it counts.
    std::optional<Instant> m_postedAt;
    /// Frames in a row that came with no post: `cudacoeff2map` posts two semaphores only.
    unsigned m_unposted = 0;
};

} // namespace kiloloop
