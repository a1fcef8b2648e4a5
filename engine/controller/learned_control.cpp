#include "controller/learned_control.h"
#include "core/random.h"
#include <cmath>

namespace kiloloop {

namespace {

/// An unstable mode doubles in a few frames, so this must be short.
constexpr float kWatchedFrames = 8;
/// Five times the rms, which a healthy mode never keeps up.
constexpr float kMaxExcess = 25;
constexpr float kCountedFrames = 64;
constexpr std::size_t kRecoveryFrames = 32;
constexpr std::size_t kTrialFrames = 128;
constexpr std::size_t kLatelyFrames = 2000;

} // namespace

LearnedControl::LearnedControl(const LawCalibration& calibration)
    : m_link(std::make_shared<LearningLink>(calibration)), m_dither(calibration.modes()), m_lastDither(m_dither),
      m_excess(m_dither) {}

void LearnedControl::noteFrame(const ControlHistory& history, bool sound) noexcept {
    if (m_link->run.load(std::memory_order_relaxed) == 0) m_link->run = ++m_runs;
    m_missed += (1e-9F - m_missed) / kCountedFrames;
    m_link->offer({{m_runs, ++m_frames, sound}, history.errors[0], history.commands[0], m_dither});
}

void LearnedControl::noteGap(std::uint64_t frames) noexcept {
    m_lastGap = m_frames;
    // A predictor magnifies what stands in for a missed frame, which is bearable only now and then.
    m_missed = std::min(m_missed + static_cast<float>(frames) / kCountedFrames, 1.0F);
    if (m_missed > 0.07F && m_link->calibration().tuning == Tuning::Predict) pause();
}

bool LearnedControl::errorHasGrown(std::span<const float> error) noexcept {
    const float* expected = m_law->expectedSquares.data();
    // One bad frame, and the few in which it dies away, are not yet growth.
    const float most = 4 * kMaxExcess;
    const float strictness = m_framesOnTrial > 0 ? 5 : 1;
    float sum = 0;
    float watched = 0;
    unsigned wild = 0;
#pragma omp simd reduction(+ : sum, watched, wild)
    for (std::size_t mode = 0; mode < error.size(); ++mode) {
        const float isWatched = expected[mode] > 0 ? 1 : 0;
        const float ratio = strictness * isWatched * error[mode] * error[mode] / (expected[mode] + (1 - isWatched));
        m_excess[mode] += (std::min(ratio, most) + 1e-9F - m_excess[mode]) / kWatchedFrames;
        sum += std::min(m_excess[mode], kMaxExcess + 1);
        watched += isWatched;
        wild += m_excess[mode] > 2 * kMaxExcess ? 1 : 0;
    }
    // Many modes together scatter less than one.
    return wild != 0 || (watched > 0 && sum / watched > 4 + (kMaxExcess - 4) / std::sqrt(watched));
}

void LearnedControl::judgeAndAdvance(std::span<const float> error, bool saturated) noexcept {
    m_saturation += ((saturated ? 1.0F : 1e-9F) - m_saturation) / (4 * kWatchedFrames);
    if (filters() != nullptr && (errorHasGrown(error) || m_saturation > 0.3F)) return fallBack();
    if (std::size_t& left = m_pausedFrames > 0 ? m_pausedFrames : m_framesOnTrial; left > 0) --left;

    // A law that was learned from an upset would expect the next one.
    if (m_framesOnTrial == 0) {
        const LearnedLaw& newest = m_link->newestLaw();
        m_law = newest.run == m_runs ? &newest : nullptr;
    }
    if (m_law == nullptr) return;
    m_dither.swap(m_lastDither);
    constexpr std::size_t kBits = 32;
    for (std::size_t first = 0; first < m_dither.size(); first += kBits) {
        const std::uint64_t signs = randomBits(m_frames * m_dither.size() + first);
        for (std::size_t mode = first; mode < std::min(first + kBits, m_dither.size()); ++mode)
            m_dither[mode] =
                m_law->dither[mode] * static_cast<float>(2 * static_cast<int>(signs >> (mode - first) & 1) - 1);
    }
}

void LearnedControl::addDither(std::span<float> held) const noexcept {
    if (m_law == nullptr) return;
    for (std::size_t mode = 0; mode < held.size(); ++mode)
        held[mode] += m_dither[mode] - m_law->ditherCarry[mode] * m_lastDither[mode];
}

void LearnedControl::fallBack() noexcept {
    if (filters() == nullptr) return;
    if (m_framesOnTrial > 0 || !m_lastGap || m_frames - *m_lastGap > kLatelyFrames) {
        ++m_link->fallbacks;
        return endRun();
    }
    m_pausedFrames = kRecoveryFrames + m_link->calibration().learnedTaps();
    m_framesOnTrial = kTrialFrames;
    m_saturation = 0;
    std::ranges::fill(m_excess, 0);
}

void LearnedControl::endRun() noexcept {
    if (m_link->run.load(std::memory_order_relaxed) == 0) return;
    m_link->run = 0;
    m_law = nullptr;
    m_framesOnTrial = 0;
    m_saturation = 0;
    for (std::vector<float>* values : {&m_dither, &m_lastDither, &m_excess}) std::ranges::fill(*values, 0);
}

} // namespace kiloloop
