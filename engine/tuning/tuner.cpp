#include "tuning/tuner.h"
#include "tuning/filter_design.h"
#include "tuning/series.h"
#include <cmath>
#include <ranges>

namespace kiloloop {

namespace {

constexpr std::size_t kGroupModes = 32;
constexpr std::size_t kFramesPerFit = 384;

/// A filter must leave this share of the square that the one in force does, or less, to take its place.
constexpr double kBetter = 0.995;
/// The dither's rms over that of the true error, to which it thus adds under one per cent.
constexpr double kDitherShare = 0.1;

Filter withSign(Filter filter, float sign) {
    for (double& tap : filter.numerator) tap *= sign;
    return filter;
}

bool isIntegrator(const Filter& filter) {
    const auto isZero = [](double tap) { return tap == 0; };
    return std::ranges::all_of(filter.numerator | std::views::drop(1), isZero) &&
           std::ranges::all_of(filter.denominator | std::views::drop(2), isZero);
}

} // namespace

Tuner::Tuner(std::shared_ptr<LearningLink> link)
    : m_link(std::move(link)), m_calibration(m_link->calibration()), m_window(m_calibration.modes()),
      m_estimators(std::max<std::size_t>(m_calibration.modes() / kGroupModes, 1),
                   PlantEstimator{m_calibration.delay.value_or(1)}) {
    beginRun();
}

void Tuner::beginRun() {
    m_filters.clear();
    for (std::size_t mode = 0; mode < m_calibration.modes(); ++mode)
        m_filters.push_back(m_calibration.integrator(mode));
    for (PlantEstimator& estimator : m_estimators) estimator.forget();
    m_findings.reset();
}

void Tuner::takeFrames() {
    m_window.drain(*m_link);
    if (const std::uint64_t run = m_link->run; std::exchange(m_run, run) != run) beginRun();
}

bool Tuner::isDue() const {
    return m_run != 0 && m_window.run() == m_run && m_window.newFrames() >= kFramesPerFit;
}

void Tuner::learn(const std::function<bool()>& abandoned) {
    const std::size_t newFrames = m_window.takeNewFrames();
    const bool fits = m_window.frames() >= kMinFramesToFit;
    LearnedLaw& law = m_link->draft();
    Squares all;
    PlantModel sumOfPlants{0, 0};
    double driven = 0;
    for (std::size_t group = 0; group < m_estimators.size(); ++group) {
        if (abandoned && abandoned()) return;
        const std::size_t first = group * kGroupModes;
        const std::size_t end = group + 1 < m_estimators.size() ? first + kGroupModes : m_filters.size();
        PlantEstimator& estimator = m_estimators[group];
        estimator.beginBlock();
        for (std::size_t mode = first; mode < end; ++mode)
            estimator.add(m_window[mode], newFrames, std::copysign(1.0F, m_calibration.gains[mode]));
        const PlantEstimate plant = estimator.estimate();
        const bool answers = plant.likeliest.opticalGain > PlantModel::kMinOpticalGain;
        const double leastLeak = std::ranges::min(std::span{m_calibration.leaks}.subspan(first, end - first));
        const double highestGain =
            answers ? std::min(highestSafeGain(plant, leastLeak), m_calibration.maxGain.value_or(HUGE_VAL)) : 0;

        for (std::size_t mode = first; mode < end; ++mode) {
            const bool isDriven = m_calibration.gains[mode] != 0;
            if (!answers) m_filters[mode] = m_calibration.integrator(mode);
            const double seen = isDriven ? meanSquareOf(m_window[mode].error) : 0;
            const Squares squares =
                isDriven && answers && fits ? learnMode(mode, plant, highestGain) : Squares{seen, seen};
            law.filters.set(mode, m_filters[mode]);
            law.dither[mode] = isDriven ? ditherFor(mode, answers ? plant.likeliest.opticalGain : 1) : 0;
            law.ditherCarry[mode] =
                isIntegrator(m_filters[mode]) ? static_cast<float>(1 - m_calibration.leaks[mode]) : 0;
            law.expectedSquares[mode] =
                static_cast<float>(std::max({std::min(squares.ofIntegrator, 100 * seen), squares.inForce, seen}));
            if (!isDriven) continue;
            all = {all.ofIntegrator + squares.ofIntegrator, all.inForce + squares.inForce};
            sumOfPlants = {sumOfPlants.opticalGain + plant.likeliest.opticalGain,
                           sumOfPlants.delay + plant.likeliest.delay};
            ++driven;
        }
    }
    if (fits && all.inForce > 0)
        m_findings = {std::min(std::sqrt(all.ofIntegrator / all.inForce), 1e3),
                      {sumOfPlants.opticalGain / driven, sumOfPlants.delay / driven}};
    law.run = m_run;
    law.learned = m_findings.has_value();
    m_link->publish();
}

Tuner::Squares Tuner::learnMode(std::size_t mode, const PlantEstimate& plant, double highestGain) {
    // A loop whose gains are negative is designed for as its mirror image.
    const float sign = std::copysign(1.0F, m_calibration.gains[mode]);
    const FrameWindow::Mode series = m_window[mode];
    const FractionalDelay delay{plant.likeliest.delay};
    const auto opticalGain = static_cast<float>(plant.likeliest.opticalGain);
    std::vector<float> error(series.error.size());
    std::ranges::transform(series.error, error.begin(), [&](float value) { return sign * value; });
    std::vector<float> open(error.size() - delay.whole - 1);
    for (std::size_t k = 0; k < open.size(); ++k)
        open[k] = error[k + delay.whole + 1] - opticalGain * delay.mix(series.command[k + 1], series.command[k]);

    const std::size_t judging = open.size() / 4;
    const std::span<const float> fitting = std::span{open}.first(open.size() - judging);
    const auto squareOf = [&](const Filter& filter) {
        return replayedSquare(filter, plant.likeliest, open, error, series.command, judging);
    };
    const Filter integrator = withSign(m_calibration.integrator(mode), sign);
    const double ofIntegrator = squareOf(integrator);

    // The one in force may stay with a little less margin, so that it does not come and go with the estimate's noise.
    Filter best = withSign(m_filters[mode], sign);
    double least = best != integrator && plant.allows(best, 0.7) ? squareOf(best) : HUGE_VAL;
    if (!(least < ofIntegrator)) std::tie(best, least) = std::pair{integrator, ofIntegrator};
    const auto consider = [&](const Filter& candidate) {
        if (const double square = squareOf(candidate); square < kBetter * least)
            std::tie(best, least) = std::pair{candidate, square};
    };
    consider(bestIntegrator(fitting, plant.likeliest, m_calibration.leaks[mode], highestGain));
    if (m_calibration.tuning == Tuning::Predict) {
        if (const std::optional<Filter> predictor =
                bestPredictor(fitting, plant, m_calibration.leaks[mode], m_calibration.maxGain.value_or(HUGE_VAL)))
            consider(*predictor);
    }
    if (m_calibration.filters) {
        if (const Filter given = withSign((*m_calibration.filters)[mode], sign); plant.allows(given)) consider(given);
    }
    m_filters[mode] = withSign(best, sign);
    return {ofIntegrator, least};
}

float Tuner::ditherFor(std::size_t mode, double opticalGain) const {
    const std::span<const float> error = m_window[mode].error.last(kFramesPerFit);
    const double square = meanSquareOf(error);
    // As much of it as changes from one frame to the next is taken for the sensor's noise.
    double noise = 0;
    for (std::size_t k = 2; k < error.size(); ++k)
        noise += std::pow(error[k] - 2 * error[k - 1] + error[k - 2], 2) / (6.0 * kFramesPerFit);
    const double passedOn = noise * std::min(opticalGain * std::abs(m_filters[mode].numerator[0]), 1.0) / 2;
    const double trueError = std::sqrt(std::max(square - noise, passedOn));
    // More than a third of the noise would show the plant no sooner than it is needed.
    const double dither = std::min(kDitherShare * trueError, std::sqrt(noise) / 3) / std::max(opticalGain, 0.4);
    return std::isfinite(dither) ? static_cast<float>(dither) : 0;
}

} // namespace kiloloop
