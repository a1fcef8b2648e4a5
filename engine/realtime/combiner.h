#pragma once

#include "core/prefetch.h"
#include "core/spin_lock.h"
#include "realtime/frame_path.h"

namespace kiloloop {

class Combiner;

/// How the control loops of an engine reach a mirror's combiner. It outlives the mirror's runs, and the mirror itself.
struct CombinerAccess {
    bool running() const noexcept { return combiner.load() != nullptr; }

    /// Held by whichever thread is writing to the mirror.
    SpinLock lock;
    /// Null unless the mirror is running. Without the lock, it may only be tested.
    std::atomic<Combiner*> combiner{nullptr};
    /// How often it has started, which shows a stop that was over before a loop looked.
    std::atomic<std::uint64_t> runs{0};
};

/// What the thread of a mirror with channels does: it watches them, and publishes their sum when one changes. A control
/// loop of the same engine makes the sum on its own thread instead, through a `ChannelLink`.
class Combiner final : public FramePath {
public:
    Combiner(CombinerAccess& access, LoopMetrics& metrics, LoopSwitch& loopSwitch, WaitPlanner& waits)
        : FramePath(loopSwitch, waits), m_access(access), m_metrics(metrics) {}

    void begin(Pipeline& pipeline, Pipeline* last) noexcept override;
    void end(Pipeline& pipeline) noexcept override;
    void turn(Pipeline& pipeline) noexcept override;
    void serve(const std::function<void()>& request) noexcept override;
    /// No turn waits long enough to need it.
    void interrupt() noexcept override {}

    /// The rest are for any frame thread that holds the lock. This one publishes what the channels have brought.
    void catchUp() noexcept;
    /// Makes ready for a frame of the channel with that inode. False if there is none such.
    [[nodiscard]] bool expect(std::uint64_t inode) noexcept;
    void prepareOutputs() const noexcept;
    /// Publishes the sum, with `own` in place of the expected channel. Gives the share of its step that the mirror
    /// made.
    float publish(std::span<const float> own, const FrameOrigin& origin) noexcept;
    std::span<const float> cutOff(std::span<const float> own) noexcept { return m_pipeline->sum->cutOff(own); }
    /// After that, once the expected channel's stream holds `taken`.
    void finishOwnFrame(std::span<const float> taken, const FrameOrigin& origin) noexcept;

private:
    /// Says whether any had a good frame.
    bool readChannels() noexcept;
    void addUp() noexcept;
    void republish(Instant begun) noexcept;
    void record(const FrameOrigin& origin, Duration reading) noexcept;
    void measureStrokeUse(Instant now) noexcept;
    void checkWhileIdle(Pipeline& pipeline, Instant now) noexcept;
    [[nodiscard]] bool haltIfOutputIsLost() noexcept;

    CombinerAccess& m_access;

    LoopMetrics& m_metrics;

    /// Under the lock.
    alignas(kCacheLineBytes) Pipeline* m_pipeline = nullptr;
    /// The channel that is left out of the prepared sum; null for none.
    Channel* m_expected = nullptr;
    Instant m_begun;
    Instant m_published;

    /// Written under the lock, and read without it by the mirror's own thread.
    alignas(kCacheLineBytes) std::atomic<Instant> m_nextRampStep{Instant::max()};
    std::atomic<Instant> m_lastMeasured;
    /// The channel that another program wrote last, and when.
    std::atomic<std::size_t> m_busiest{0};
    std::atomic<Instant> m_lastNews;

    /// The mirror's own thread's.
    Instant m_nextIdleCheck;
};

} // namespace kiloloop
