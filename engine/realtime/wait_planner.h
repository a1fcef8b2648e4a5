#pragma once

#include "core/host_load.h"
#include "core/threading.h"
#include "stream/stream_reader.h"

#include <array>

namespace kiloloop {

/// How a thread is waiting at present, from the cheapest way to the quickest. `Timed` sleeps until just before a frame
/// is due, and then spins.
enum class WaitMethod : std::uint8_t { Semaphore, Timed, Spin };
inline constexpr std::array<std::string_view, 3> kWaitMethodNames{"semaphore", "timed", "spin"};

/// Decides, before each wait of a frame thread, whether to spin or sleep and for how long. A thread that spins on a
/// core that the camera or another loop needs delays them by milliseconds, so `Auto` spins only on a core that is
/// spare. Unless a method says otherwise, it is for the frame thread.
class WaitPlanner {
public:
    /// The longest wait while frames flow, or a mirror is driven.
    static constexpr Duration kMaxWait = 10ms;
    /// A loop that has had no frame for this long is idle, and its threads wake less often.
    static constexpr Duration kIdleAfter = 2s;

    struct Options {
        static Options of(const Threading& threading);

        WaitMode mode = WaitMode::Auto;
        /// The loop's own, and the host's.
        unsigned threads = 1;
        unsigned cores = 1;
        /// Whether it has been given cores of its own, so that the load on the others is no concern.
        bool pinned = false;
        /// Linux stops a real-time thread that never sleeps, for 50 ms in each second.
        bool realTime = false;
        Duration (*cpuTime)() noexcept = threadCpuTime;
    };

    WaitPlanner(const Options& options, Instant now);
    WaitPlanner(const WaitPlanner&) = delete;
    WaitPlanner& operator=(const WaitPlanner&) = delete;
    ~WaitPlanner() { claimCores(false); }

    /// `midFrame` says that only some of a frame's bands or sensors have come.
    [[nodiscard]] Wait next(Instant now, bool midFrame, bool drivesMirror) noexcept;
    /// The first part of a frame was seen at that time. Call it once the frame has been dealt with.
    void noteArrival(Instant arrived) noexcept;

    /// One other thread, now and then, with what `idleCores` gives.
    void noteHostLoad(std::optional<double> idle) noexcept;
    /// Any thread.
    WaitMethod method() const noexcept { return m_method.load(std::memory_order_relaxed); }

private:
    /// Keeps a method that has done badly out of use, for twice as long each time.
    class Backoff {
    public:
        void begin(Instant now) noexcept;
        bool lasts(Instant now) const noexcept { return now < m_until; }

    private:
        Instant m_until;
        Duration m_length{};
    };

    WaitMethod choose(Instant now) noexcept;
    void claimCores(bool wanted) noexcept;
    Wait timedWait(Instant now, Duration longest) noexcept;
    void judgeSpinning(Instant now) noexcept;
    void judgeTiming(Instant arrived) noexcept;

    const Options m_options;
    std::atomic<WaitMethod> m_method{WaitMethod::Semaphore};
    std::atomic<WaitMethod> m_loadAllows{WaitMethod::Spin};
    bool m_claimed = false;

    Instant m_lastArrival;
    std::array<Duration, 7> m_intervals{};
    std::size_t m_arrivals = 0;
    /// The median interval; 0 until there are enough.
    Duration m_period{};

    /// When the present stretch of spinning was last judged, and the thread's CPU time then.
    std::optional<std::pair<Instant, Duration>> m_spinSample;
    Backoff m_spinBackoff;
    /// The end of the timed spin in hand, if there is one.
    Instant m_spinEnd;
    unsigned m_timedFrames = 0;
    unsigned m_mistimedFrames = 0;
    Backoff m_timedBackoff;
};

} // namespace kiloloop
