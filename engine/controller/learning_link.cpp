#include "controller/learning_link.h"

namespace kiloloop {

namespace {

std::size_t queueDepth(std::size_t modes) {
    constexpr std::size_t kAffordableValues = std::size_t{1} << 22;
    return std::clamp<std::size_t>(kAffordableValues / modes, 1024, 8192);
}

} // namespace

LearningLink::LearningLink(const LawCalibration& calibration)
    : m_calibration(calibration), m_notes(queueDepth(calibration.modes())),
      m_values(3 * calibration.modes() * m_notes.size()), m_laws{{{calibration.modes(), calibration.learnedTaps()},
                                                                  {calibration.modes(), calibration.learnedTaps()},
                                                                  {calibration.modes(), calibration.learnedTaps()}}} {}

void LearningLink::offer(const Frame& frame) noexcept {
    const std::size_t written = m_written.load(std::memory_order_relaxed);
    if (written - m_read.load(std::memory_order_acquire) == m_notes.size()) return;
    m_notes[written % m_notes.size()] = frame.note;
    float* next = &m_values[written % m_notes.size() * 3 * m_calibration.modes()];
    for (const std::span<const float> values : {frame.error, frame.command, frame.dither})
        next = std::ranges::copy(values, next).out;
    m_written.store(written + 1, std::memory_order_release);
}

LearningLink::Frame LearningLink::peek(std::size_t index) const noexcept {
    const std::size_t slot = (m_read.load(std::memory_order_relaxed) + index) % m_notes.size();
    const std::size_t modes = m_calibration.modes();
    const float* values = &m_values[slot * 3 * modes];
    return {m_notes[slot], {values, modes}, {values + modes, modes}, {values + 2 * modes, modes}};
}

const LearnedLaw& LearningLink::newestLaw() noexcept {
    if ((m_spare.load(std::memory_order_relaxed) & kNew) != 0)
        m_inForce = m_spare.exchange(m_inForce, std::memory_order_acq_rel) & ~kNew;
    return m_laws[m_inForce];
}

} // namespace kiloloop
