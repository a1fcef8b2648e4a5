#include "tuning/frame_window.h"

namespace kiloloop {

FrameWindow::FrameWindow(std::size_t modes) : m_modes(modes), m_values(3 * modes * kCapacity) {}

void FrameWindow::drain(LearningLink& link) {
    constexpr std::size_t kFramesAtOnce = 32; // Few enough for all of them to stay in the cache.
    for (std::size_t left = link.waiting(); left > 0;) {
        const std::size_t count = std::min(left, kFramesAtOnce);
        append(link, count);
        for (std::size_t i = 0; i < count; ++i) {
            const LearningLink::FrameNote note = link.peek(i).note;
            m_unsound += ((note.sound ? 1e-9 : 1) - m_unsound) / 100;
            if (note.run != m_last.run || note.number != m_last.number + 1 || m_unsound > 0.25)
                m_begin = m_end - count + i;
            m_last = note;
        }
        link.drop(count);
        left -= count;
    }
}

void FrameWindow::append(const LearningLink& link, std::size_t count) {
    if (m_end + count > kCapacity) {
        const std::size_t kept = frames();
        for (std::size_t first = 0; first < m_values.size(); first += kCapacity)
            std::copy_n(&m_values[first + m_end - kept], kept, &m_values[first]);
        m_begin = 0;
        m_end = kept;
    }
    std::vector<const float*> rows;
    for (std::size_t i = 0; i < count; ++i) rows.push_back(link.peek(i).error.data());
    // A frame's three vectors lie one after another.
    for (std::size_t value = 0; value < 3 * m_modes; ++value) {
        for (std::size_t i = 0; i < count; ++i) m_values[value * kCapacity + m_end + i] = rows[i][value];
    }
    m_end += count;
    m_new += count;
}

FrameWindow::Mode FrameWindow::operator[](std::size_t mode) const {
    const auto series = [&](std::size_t which) {
        return std::span{m_values}.subspan((which * m_modes + mode) * kCapacity + m_end - frames(), frames());
    };
    return {series(0), series(1), series(2)};
}

} // namespace kiloloop
