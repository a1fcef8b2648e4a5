#include "controller/control_law.h"

namespace kiloloop {

ControlLaw::ControlLaw(LawCalibration calibration, const ControlLaw* before, bool samePlant)
    : m_calibration(std::move(calibration)), m_held(m_calibration.modes()) {
    const std::size_t modes = m_calibration.modes();
    m_steps = before != nullptr ? before->m_steps : std::make_shared<ControlHistory>(modes, Filter::kMaxTaps);
    if (!m_calibration.delay) return;
    const std::size_t depth = std::max(m_calibration.learnedTaps(), FractionalDelay{*m_calibration.delay}.whole + 4);
    const bool deepEnough = before != nullptr && before->m_frames && before->m_frames->errors.depth() >= depth;
    m_frames =
        deepEnough ? before->m_frames : std::make_shared<ControlHistory>(modes, std::max(depth, Filter::kMaxTaps / 2));
    if (m_calibration.tuning == Tuning::Off) return;
    const bool same = deepEnough && samePlant && before->m_calibration == m_calibration;
    m_learned = same ? before->m_learned : std::make_shared<LearnedControl>(m_calibration);
}

void ControlLaw::follow(const ControlLaw& before, std::span<const float> command) noexcept {
    if (m_steps != before.m_steps) m_steps->commands.fill(command);
    if (!m_frames || m_frames == before.m_frames) return;
    // The steps are the frames too, unless some were averaged or missed.
    for (std::size_t age = m_frames->commands.depth(); age-- > 0;)
        m_frames->commands.push(m_steps->commands[std::min(age, Filter::kMaxTaps - 1)]);
}

void ControlLaw::forgetSteps(std::span<const float> command) noexcept {
    m_steps->errors.clear();
    m_steps->commands.fill(command);
    if (m_learned) m_learned->endRun();
}

void ControlLaw::restart(std::span<const float> command) noexcept {
    forgetSteps(command);
    if (m_frames) m_frames->commands.fill(command);
}

void ControlLaw::noteStep(std::span<const float> error, std::span<const float> command) noexcept {
    m_steps->errors.push(error);
    m_steps->commands.push(command);
}

// The mirror stood still meanwhile, and the open-loop value is taken to have gone on as it was going.
void ControlLaw::standInForMissedFrame(bool extrapolate) noexcept {
    auto& [errors, commands] = *m_frames;
    commands.push(commands[0]);
    const FractionalDelay delay{m_calibration.delay.value_or(1)};
    const auto shown = [&](std::size_t age, std::size_t mode) {
        return delay.mix(commands[age + delay.whole][mode], commands[age + delay.whole + 1][mode]);
    };
    const std::span<const float> last = errors[0];
    const std::span<const float> beforeLast = errors[1];
    const std::span<float> error = errors.push();
    if (!extrapolate) {
        std::ranges::copy(last, error.begin());
        return;
    }
    for (std::size_t mode = 0; mode < error.size(); ++mode)
        error[mode] = 2 * (last[mode] - shown(1, mode)) - (beforeLast[mode] - shown(2, mode)) + shown(0, mode);
}

void ControlLaw::noteFrame(const Frame& frame) noexcept {
    if (!m_frames) return;
    constexpr std::uint64_t kMaxExtrapolated = 2;
    const bool learns = m_learned && frame.closed;
    for (std::size_t missed = 0; missed < std::min<std::uint64_t>(frame.gap, m_frames->errors.depth()); ++missed) {
        standInForMissedFrame(learns && frame.gap <= kMaxExtrapolated);
        if (learns) m_learned->noteFrame(*m_frames, false);
    }
    m_frames->errors.push(frame.error);
    m_frames->commands.push(frame.command);
    if (m_learned && !frame.closed) m_learned->endRun();
    if (!learns) return;
    if (frame.gap > 0) m_learned->noteGap(frame.gap);
    if (frame.gap > kMaxExtrapolated) m_learned->pause();
    m_learned->noteFrame(*m_frames, !frame.saturated);
    m_learned->judgeAndAdvance(frame.error, frame.saturated);
}

void ControlLaw::estimateOpenLoop(std::span<const float> residual, std::span<float> estimate) const noexcept {
    const FractionalDelay delay{m_calibration.delay.value_or(1)};
    const std::span<const float> newer = m_frames->commands[delay.whole];
    const std::span<const float> older = m_frames->commands[delay.whole + 1];
    for (std::size_t mode = 0; mode < estimate.size(); ++mode)
        estimate[mode] = residual[mode] - delay.mix(newer[mode], older[mode]);
}

void ControlLaw::fill(std::span<const float> command, std::span<ModeTerms> terms) noexcept {
    const FilterBank* filters = m_learned ? m_learned->filters() : m_calibration.fixedFilters();
    if (filters != nullptr) {
        filters->hold(m_learned ? *m_frames : *m_steps, m_held);
    } else {
        for (std::size_t mode = 0; mode < terms.size(); ++mode)
            m_held[mode] = static_cast<float>((1 - m_calibration.leaks[mode]) * command[mode]);
    }
    if (m_learned) m_learned->addDither(m_held);
    const std::span<const float> gains = filters != nullptr ? filters->gains() : m_calibration.gains;
    for (std::size_t mode = 0; mode < terms.size(); ++mode)
        std::tie(terms[mode].held, terms[mode].gain) = std::pair{m_held[mode], gains[mode]};
}

} // namespace kiloloop
