#include "calibration/measuring/step_response.h"
#include <algorithm>
#include <cmath>

namespace kiloloop {

namespace {

/// Over the frames after `from`, up to and with `to`. NaN if the trial has none of them.
double meanOver(const StepTrial& trial, std::size_t from, std::size_t to) {
    double sum = 0;
    double count = 0;
    for (std::size_t j = from; j < std::min(to, trial.size()); ++j) {
        sum += std::isnan(trial[j]) ? 0 : trial[j];
        count += std::isnan(trial[j]) ? 0 : 1;
    }
    return count > 0 && to <= trial.size() ? sum / count : NAN;
}

Estimate overTrials(std::span<const StepTrial> trials, const auto& valueOf) {
    std::vector<double> values;
    for (const StepTrial& trial : trials) values.push_back(valueOf(trial));
    return Estimate::of(values);
}

/// Takes the frames from `rise` to twice that for the level. Differences are taken within each trial, so that slow
/// turbulence cancels, and the shortest span that fits is therefore the best.
std::optional<StepResponse> fitWithin(std::span<const StepTrial> trials, std::size_t rise, std::size_t length) {
    const auto levelOf = [&](const StepTrial& trial) { return meanOver(trial, rise, 2 * rise); };
    const Estimate level = overTrials(trials, levelOf);
    if (!(level.mean > 5 * level.error)) return {};
    const auto span = static_cast<double>(2 * rise);
    double hiddenTail = 0;
    for (std::size_t from = 2 * rise; 2 * from <= length; from *= 2) {
        const Estimate change = overTrials(
            trials, [&](const StepTrial& trial) { return meanOver(trial, from, 2 * from) - levelOf(trial); });
        const bool next = from == 2 * rise;
        if (next) hiddenTail = span * change.error / level.mean;
        if (std::abs(change.mean) > (next ? 0.05 / span : 0.03) * level.mean + (next ? 3 : 5) * change.error) return {};
    }

    StepResponse step{.delay = 1, .settling = 1, .fullSettling = 1};
    double variance = 0;
    for (std::size_t j = 0; j < 4 * rise; ++j) {
        const Estimate lacking =
            overTrials(trials, [&](const StepTrial& trial) { return levelOf(trial) - meanOver(trial, j, j + 1); });
        const double share = lacking.mean / level.mean;
        const double error = lacking.error / level.mean;
        step.curve.push_back(1 - share);
        if (j >= rise) continue;
        step.delay += share;
        variance += 2 * error * error; // Twice, since they share the error of the level.
        if (std::abs(share) > std::max(0.05, 3 * error)) step.settling = static_cast<unsigned>(j + 2);
        if (std::abs(share) > std::max(0.01, 4 * error)) step.fullSettling = static_cast<unsigned>(j + 2);
    }
    step.fullSettling = std::max(step.fullSettling, step.settling);
    step.delayError = std::sqrt(variance + std::pow((step.delay - 1) * level.error / level.mean, 2) / 4 +
                                hiddenTail * hiddenTail / 4);
    return step;
}

} // namespace

Estimate Estimate::of(std::span<const double> values) {
    double sum = 0;
    double count = 0;
    for (const double value : values) {
        sum += std::isnan(value) ? 0 : value;
        count += std::isnan(value) ? 0 : 1;
    }
    double squares = 0;
    for (const double value : values) squares += std::isnan(value) ? 0 : std::pow(value - sum / count, 2);
    return {count > 0 ? sum / count : 0, count < 3 ? HUGE_VAL : std::sqrt(squares / (count * (count - 1)))};
}

std::optional<StepResponse> StepResponse::fit(std::span<const StepTrial> trials) {
    if (trials.empty()) return {};
    const std::size_t length = std::ranges::max_element(trials, {}, &StepTrial::size)->size();
    for (std::size_t rise = 2; 4 * rise <= length; rise += (rise + 3) / 4) {
        if (std::optional<StepResponse> step = fitWithin(trials, rise, length)) return step;
    }
    return {};
}

Estimate StepResponse::endOf(std::span<const StepTrial> trials) {
    const std::size_t length = std::ranges::max_element(trials, {}, &StepTrial::size)->size();
    return overTrials(trials, [&](const StepTrial& trial) { return meanOver(trial, length - 2, length); });
}

} // namespace kiloloop
