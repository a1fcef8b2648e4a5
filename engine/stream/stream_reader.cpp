#include "stream/stream_reader.h"

#include <algorithm>
#include <utility>

namespace kiloloop {
namespace {

constexpr Duration kBriefSpin = 15us;
constexpr Duration kMinNap = 20us;
constexpr Duration kMaxPollPeriod = 1ms;
constexpr unsigned kUnpostedBeforePolling = 2;

} // namespace

StreamReader::StreamReader(const StreamFolder& folder, const std::string& name, Slicing slicing)
    : m_stream(folder, name, Stream::Access::Join, slicing), m_claim(m_stream), m_semaphore(m_claim.semaphore()) {
    m_stream.requireUsable();
}

std::optional<FramePlace> StreamReader::await(std::uint64_t seen, Wait wait) noexcept {
    const Instant deadline = Clock::now() + wait.timeout;
    if (!wait.spins && std::exchange(m_caughtBySpinning, false) && m_semaphore) m_semaphore->drain();
    for (unsigned turns = 0;; ++turns) {
        if (m_stream.count() != seen) {
            if (const std::optional<FramePlace> frame = m_stream.newest()) {
                m_postsWithoutFrame = 0;
                m_caughtBySpinning = wait.spins;
                if (wait.spins) return frame;
                const bool posted = m_semaphore && m_semaphore->drain();
                m_unposted = std::exchange(m_postedAt, {}) || posted ? 0 : m_unposted + 1;
                return frame;
            }
        }
        if (wait.timeout <= 0ns) return {};
        if (wait.spins && turns % 64 != 63) {
            relaxCpu();
            continue;
        }
        const Instant now = Clock::now();
        if (now >= deadline && wait.spins) takePosts();
        if (now >= deadline || (m_interrupted.load() && m_interrupted.exchange(false))) return {};
        if (!wait.spins) pause(now, deadline - now);
    }
}

bool StreamReader::takePosts() noexcept {
    if (!m_semaphore || !m_semaphore->drain()) return false;
    if (!m_postedOurselves.exchange(false)) ++m_postsWithoutFrame;
    return true;
}

void StreamReader::pause(Instant now, Duration left) noexcept {
    if (takePosts()) {
        m_postedAt = now;
        return;
    }
    // Where no post can be expected we look often at first, and ever more rarely as the frame fails to come.
    Duration nap = left;
    if (m_postedAt) {
        if (now - *m_postedAt < kBriefSpin) return;
        nap = (now - *m_postedAt) / 8;
    }
    if (const std::uint64_t count = m_stream.count(); std::exchange(m_quietCount, count) != count) m_quietSince = now;
    if (!m_semaphore || m_unposted >= kUnpostedBeforePolling)
        nap = std::min({nap, (now - m_quietSince) / 64, kMaxPollPeriod});
    nap = std::min(std::max(nap, kMinNap), left);
    if (m_semaphore) {
        m_semaphore->sleep(nap);
    } else {
        std::this_thread::sleep_for(nap);
    }
}

void StreamReader::interrupt() noexcept {
    m_interrupted = true;
    if (!m_semaphore) return;
    m_postedOurselves = true;
    m_semaphore->post();
}

} // namespace kiloloop
