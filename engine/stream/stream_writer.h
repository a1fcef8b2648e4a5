#pragma once

#include "stream/semaphores.h"
#include "stream/writer_watch.h"

#include <functional>

namespace kiloloop {

/// What travels with a frame.
struct FrameOrigin {
    /// Goes into `cnt1` of a stream that has no slices for it to name.
    std::uint64_t inputNumber = 0;
    /// Now, if none is given.
    std::optional<Timestamp> acquired;
    /// Frames that were lost just before this one. `cnt0` counts them too, so that readers see the gap.
    std::uint64_t lostBefore = 0;
};

/// Publishes frames to an existing stream. Locks on its file, which end with the process, keep others away.
class StreamWriter {
public:
    StreamWriter(const StreamFolder& folder, const std::string& name);

    const Stream& stream() const noexcept { return m_stream; }

    /// Makes the stream one loop's output for as long as this lives, and keeps milk's purge from it.
    void reserve() const;
    /// Gives up the reservation, and with it the right to publish.
    void unreserve() const noexcept;
    /// For a stream that others write: keeps a second maker from replacing it. Throws if it has one.
    void claimAsMaker() const;
    /// Takes the right to publish. Throws if another holds it, or is advancing the stream without asking.
    void drive();
    /// The same, with what has been seen of the stream so far.
    void drive(WriterWatch& watch, WriterWatch::Purpose purpose);
    /// The same with no wait: it throws unless `watch` has already seen the stream still for long enough.
    void driveIfStill(WriterWatch& watch);
    /// The same for a writer that releases the stream after each frame. It waits only if another has written since.
    void driveAgain(WriterWatch& watch);
    /// Lets others publish, as `measure` does while a control loop is open.
    void release() const noexcept;
    /// Whether another writer holds that right.
    bool drivenByAnother() const noexcept;
    /// Whether someone else has published since we last did, or took the right to.
    bool intruded() const noexcept { return m_stream.count() != m_count; }

    /// One frame, converted to the stream's type. T is float or double.
    template <typename T>
    void publish(std::span<const T> values, const FrameOrigin& origin = {}) noexcept {
        encodePixels(values, m_stream.layout().type, begin());
        commit(origin);
    }

    /// Takes the next frame's memory out of its readers' caches, so that publishing need not. It changes nothing.
    void prepare() const noexcept;
    /// For a frame written in place: gives its pixels.
    std::byte* begin() noexcept;
    void commit(const FrameOrigin& origin = {}) noexcept;

private:
    void driveIf(const std::function<bool()>& still);

    void keepHistory() const noexcept;

    Stream m_stream;
    StreamSemaphores m_semaphores;
    std::int32_t m_pid;
    std::uint64_t m_count;
    std::size_t m_slice = 0;
    bool m_hasDriven = false;
};

} // namespace kiloloop
