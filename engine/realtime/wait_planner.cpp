#include "realtime/wait_planner.h"

#include "core/threads.h"

#include <algorithm>

namespace kiloloop {
namespace {

constexpr Duration kIdleWait = 100ms;
/// Frames flow until this long after the last, or for three periods of a slower camera.
constexpr Duration kFlowGap = 50ms;
/// A slower camera is not worth a whole core.
constexpr Duration kMaxSpinPeriod = 20ms;
/// A timed wait spins for this long on either side of the time that a frame is due. It covers a late wake-up.
constexpr Duration kSpinMargin = 150us;

constexpr Duration kSpinTrial = 100ms;
constexpr double kMinCoreShare = 0.75;
constexpr unsigned kTimedTrial = 64;
constexpr Duration kMinBackoff = 1s;
constexpr Duration kMaxBackoff = 64s;

/// The threads of this process's loops that are busy with frames.
std::atomic<int> busyThreads{0};

} // namespace

WaitPlanner::Options WaitPlanner::Options::of(const Threading& threading) {
    return {threading.wait, threading.threads, coresWithinQuota(threading.cores), !threading.cores.empty(),
            threading.priority > 0};
}

void WaitPlanner::Backoff::begin(Instant now) noexcept {
    m_length = now - m_until > kMaxBackoff ? kMinBackoff : std::clamp(2 * m_length, kMinBackoff, kMaxBackoff);
    m_until = now + m_length;
}

WaitPlanner::WaitPlanner(const Options& options, Instant now) : m_options(options), m_lastArrival(now) {}

Wait WaitPlanner::next(Instant now, bool midFrame, bool drivesMirror) noexcept {
    const WaitMethod chosen = choose(now);
    if (chosen != method()) m_method.store(chosen, std::memory_order_relaxed);
    if (chosen == WaitMethod::Spin) {
        if (m_options.mode == WaitMode::Auto) judgeSpinning(now);
        return {kMaxWait, true};
    }
    m_spinSample.reset();
    const Duration longest = drivesMirror || now - m_lastArrival < kIdleAfter ? kMaxWait : kIdleWait;
    if (chosen == WaitMethod::Semaphore) return {longest};
    if (!midFrame) return timedWait(now, longest);
    const Duration rest = m_lastArrival + m_period - now;
    return rest > 0ns && !m_options.realTime ? Wait{std::min(rest, longest), true} : Wait{longest};
}

WaitMethod WaitPlanner::choose(Instant now) noexcept {
    const bool flowing = m_period > 0ns && now - m_lastArrival < std::max(kFlowGap, 3 * m_period);
    claimCores(flowing || m_options.mode == WaitMode::Spin);
    if (m_options.mode == WaitMode::Spin) return WaitMethod::Spin;
    if (m_options.mode == WaitMode::Semaphore || !flowing) return WaitMethod::Semaphore;
    // One core is left for the camera, and before spinning for good, another for everything else.
    const int spare = static_cast<int>(m_options.cores) - busyThreads.load(std::memory_order_relaxed);
    const WaitMethod allowed = m_loadAllows.load(std::memory_order_relaxed);
    if (spare >= 2 && allowed == WaitMethod::Spin && !m_options.realTime && m_period <= kMaxSpinPeriod &&
        !m_spinBackoff.lasts(now))
        return WaitMethod::Spin;
    return spare >= 1 && allowed >= WaitMethod::Timed && !m_timedBackoff.lasts(now) ? WaitMethod::Timed
                                                                                    : WaitMethod::Semaphore;
}

void WaitPlanner::claimCores(bool wanted) noexcept {
    if (std::exchange(m_claimed, wanted) != wanted)
        busyThreads += (wanted ? 1 : -1) * static_cast<int>(m_options.threads);
}

Wait WaitPlanner::timedWait(Instant now, Duration longest) noexcept {
    const Instant due = m_lastArrival + m_period;
    const Duration margin = std::min(kSpinMargin, m_period / 3);
    m_spinEnd = {};
    if (now < due - margin) return {std::min(due - margin - now, longest)};
    if (now >= due + margin) return {longest};
    m_spinEnd = due + margin;
    return {m_spinEnd - now, true};
}

void WaitPlanner::noteArrival(Instant arrived) noexcept {
    if (method() == WaitMethod::Timed) judgeTiming(arrived);
    m_intervals[m_arrivals++ % m_intervals.size()] = arrived - std::exchange(m_lastArrival, arrived);
    if (m_arrivals < m_intervals.size()) return;
    auto sorted = m_intervals;
    std::ranges::sort(sorted);
    m_period = sorted[sorted.size() / 2];
}

// A spinning thread that gets less than its whole core is sharing it.
void WaitPlanner::judgeSpinning(Instant now) noexcept {
    if (m_spinSample && now - m_spinSample->first < kSpinTrial) return;
    const Duration used = m_options.cpuTime();
    if (m_spinSample && used - m_spinSample->second < kMinCoreShare * (now - m_spinSample->first))
        m_spinBackoff.begin(now);
    m_spinSample = {now, used};
}

// Frames come outside the spin if the camera is irregular, or if it needs the core that the spin takes.
void WaitPlanner::judgeTiming(Instant arrived) noexcept {
    m_mistimedFrames += arrived > std::exchange(m_spinEnd, {}) ? 1 : 0;
    if (m_mistimedFrames > kTimedTrial / 2) m_timedBackoff.begin(arrived);
    if (++m_timedFrames == kTimedTrial || m_timedBackoff.lasts(arrived)) m_timedFrames = m_mistimedFrames = 0;
}

void WaitPlanner::noteHostLoad(std::optional<double> idle) noexcept {
    if (!idle || m_options.pinned) return;
    // What a method takes is already missing from the idle time while it is in use.
    const bool maySpin = *idle >= (method() == WaitMethod::Spin ? 0.5 : 1.5);
    const bool mayTime = *idle >= (method() == WaitMethod::Semaphore ? 0.5 : 0.1);
    m_loadAllows = maySpin ? WaitMethod::Spin : mayTime ? WaitMethod::Timed : WaitMethod::Semaphore;
}

} // namespace kiloloop
