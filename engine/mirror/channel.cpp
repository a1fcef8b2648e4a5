#include "mirror/channel.h"
#include "stream/live_stream.h"
#include <algorithm>
#include <cmath>

namespace kiloloop {

Channel::Channel(const StreamFolder& folder, const std::string& name)
    : m_reader(folder, name), m_values(stream().layout().frameShape().elements()), m_candidate(m_values) {}

bool Channel::hasNews() const noexcept {
    return stream().count() != m_seen && !stream().disturbed() && stream().newest();
}

Channel::News Channel::refresh(std::span<const std::uint8_t> real) noexcept {
    if (!hasNews()) return News::None;
    m_seen = stream().count();
    if (!readNewest(stream(), std::span<float>{m_candidate})) return News::Torn;
    unsigned notFinite = 0;
    unsigned used = 0;
#pragma omp simd reduction(| : notFinite, used)
    for (std::size_t i = 0; i < m_values.size(); ++i) {
        const bool finite = std::abs(m_candidate[i]) <= std::numeric_limits<float>::max();
        notFinite |= finite ? 0 : real[i];
        m_candidate[i] = finite ? m_candidate[i] : 0;
        used |= m_candidate[i] != 0 ? 1 : 0;
    }
    if (notFinite != 0) return News::NotFinite;
    m_values.swap(m_candidate);
    m_unused = used == 0;
    return News::Taken;
}

void Channel::noteOwnFrame(std::span<const float> values) noexcept {
    m_seen = stream().count();
    std::ranges::copy(values, m_values.begin());
    m_unused = false;
}

void Channel::carryOnFrom(const Channel& earlier) noexcept {
    m_seen = 0;
    std::ranges::copy(earlier.m_values, m_values.begin());
    m_unused = earlier.m_unused;
}

bool Channel::takeAbandonedWrite(Instant now) noexcept {
    constexpr Duration kMaxWrite = 100ms;
    const std::uint64_t count = stream().count();
    if (!stream().beingWritten()) {
        m_writing.reset();
        return false;
    }
    if (!m_writing || m_writing->first != count) m_writing = {count, now};
    if (m_writing->second > now - kMaxWrite) return false;
    m_writing->second = Instant::max();
    return true;
}

} // namespace kiloloop
