#include "tuning/offline_loop.h"

namespace kiloloop {

OfflineLoop::OfflineLoop(const LawCalibration& calibration)
    : m_law(calibration, nullptr, false), m_terms(calibration.modes()),
      m_commands(calibration.modes(), FractionalDelay{calibration.delay.value_or(1)}.whole + 3) {
    if (m_law.link()) m_tuner.emplace(m_law.link());
}

void OfflineLoop::step(std::span<const float> error) {
    m_law.fill(m_commands[0], m_terms);
    std::ranges::transform(m_terms, error, m_commands.push().begin(), nextCoefficient);
    m_law.noteStep(error, m_commands[0]);
    m_law.noteFrame({error, m_commands[0], true});
    constexpr std::size_t kFramesAtOnce = 32;
    if (!m_tuner || m_tuner->link().waiting() < kFramesAtOnce) return;
    m_tuner->takeFrames();
    if (m_tuner->isDue()) m_tuner->learn();
}

} // namespace kiloloop
