#pragma once

#include "mirror/mirror_drive.h"
#include "realtime/combiner.h"
#include <mutex>

namespace kiloloop {

/// A control loop's way through a mirror of its own engine: it makes the sum on the loop's thread, so that no other has
/// to wake. Every method is for that thread. Without such a mirror, the channel is the output.
class ChannelLink {
public:
    explicit ChannelLink(StreamWriter& channel) : m_channel(channel) {}

    /// Null for none. The caller keeps it alive until the next call.
    void connect(CombinerAccess* mirror) noexcept;
    /// Whether it has stopped since then, even if it runs again.
    bool mirrorStopped() const noexcept {
        return m_mirror != nullptr && (!m_mirror->running() || m_mirror->runs != m_run);
    }

    /// While the device works: adds up the other channels, and makes ready whichever stream is written first.
    void prepare() noexcept;
    /// Publishes the mirror's sum with this command in it. If that is false, the command must go on the channel, as any
    /// other writer's would. Otherwise `finish` must follow at once, since the mirror is ours until then.
    [[nodiscard]] bool send(std::span<const float> command, const FrameOrigin& origin) noexcept;
    /// Has the drive give up what the mirror did not take, and publishes the rest on the channel. Gives the share of
    /// the controller's step that is left of `share`.
    float finish(MirrorDrive& drive, std::span<const float> shape, float share, const Stroke& stroke,
                 const FrameOrigin& origin) noexcept;
    /// After a command that went on the channel: has the mirror take it now.
    void passOn() noexcept;

private:
    /// Takes the lock, and gives the combiner; null if it is not running or cannot be had in time.
    Combiner* take(Duration timeout) noexcept;

    StreamWriter& m_channel;
    CombinerAccess* m_mirror = nullptr;
    std::uint64_t m_run = 0;
    std::unique_lock<SpinLock> m_lock;
    /// From `send` to `finish`.
    Combiner* m_sentTo = nullptr;
    float m_shareOfStep = 1;
};

} // namespace kiloloop
