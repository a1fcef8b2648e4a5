#include "tuning/plant_estimator.h"
#include "tuning/series.h"
#include <cmath>

namespace kiloloop {

namespace {

/// The frames after a dither in which its effect is looked for.
constexpr std::size_t kLags = 6;
constexpr std::size_t kMinBlocks = 3;
constexpr std::size_t kMaxBlocks = 40;
/// What is assumed before the dither has shown anything, as a mean and standard deviations.
constexpr double kUsualGain = 0.9;
constexpr double kGainSpread = 0.4;
constexpr double kDelaySpread = 0.3;
/// A filter must bear this much more or less than the estimates allow.
constexpr double kGainMargin = 1.15;
constexpr double kDelayMargin = 0.05;
/// The highest optical gain that is guarded against without being shown.
constexpr double kHighestLikelyGain = 1.3;

std::vector<float> secondDifferences(std::span<const float> values) {
    std::vector<float> differences(values.size());
    for (std::size_t k = 2; k < values.size(); ++k)
        differences[k] = (values[k] - values[k - 1]) - (values[k - 1] - values[k - 2]);
    return differences;
}

} // namespace

bool PlantEstimate::allows(const Filter& filter, double share) const {
    const auto stableAt = [&](const PlantModel& gain, const PlantModel& delay) {
        return filter.isStableOn({std::lerp(likeliest.opticalGain, gain.opticalGain, share),
                                  std::lerp(likeliest.delay, delay.delay, share)});
    };
    return stableAt(highest, highest) && stableAt(highest, lowest) && stableAt(lowest, highest) &&
           stableAt(lowest, lowest) && stableAt(highest, likeliest) && stableAt(likeliest, likeliest);
}

PlantEstimator::PlantEstimator(double givenDelay)
    : m_givenDelay(givenDelay),
      m_firstLag(FractionalDelay{std::max(givenDelay - LawCalibration::kDelayDoubt, 1.0)}.whole) {}

void PlantEstimator::beginBlock() {
    m_blocks.push_front({std::vector<double>(kLags), std::vector<double>(kLags + 3)});
    if (m_blocks.size() > kMaxBlocks) m_blocks.pop_back();
}

void PlantEstimator::add(const FrameWindow::Mode& mode, std::size_t frames, float sign) {
    const std::size_t reach = m_firstLag + kLags + 5;
    if (mode.error.size() <= 2 * reach) return;
    frames = std::min(frames, mode.error.size() - reach);
    const std::vector<float> error = secondDifferences(mode.error.last(frames + reach));
    const std::vector<float> command = secondDifferences(mode.command.last(frames + reach));
    // The same frames of the dither serve every lag.
    constexpr std::size_t kStart = 5;
    const std::span<const float> dither = mode.dither.last(frames + reach).subspan(kStart, frames);
    const double noise = meanSquareOf(error);
    const double power = sumOfProducts(dither, dither.data());
    if (!(noise > 0) || !std::isfinite(noise) || power == 0) return;

    Correlations& block = m_blocks.front();
    for (std::size_t lag = 0; lag < kLags; ++lag)
        block.ofError[lag] += sign * sumOfProducts(dither, &error[kStart + m_firstLag + lag]) / noise;
    for (std::size_t lag = 0; lag < kLags + 3; ++lag)
        block.ofCommand[lag] += sumOfProducts(dither, &command[kStart - 3 + lag]) / noise;
    block.variance += power / noise;
}

PlantEstimator::Fit PlantEstimator::fit(const Correlations& sums) const {
    // Neighbouring lags share their noise, which makes the fit this much less certain than it seems.
    constexpr double kSharedNoise = 2;
    const double variance = kSharedNoise * std::max(sums.variance, 1e-30);
    constexpr double kGainWeight = 1 / (kGainSpread * kGainSpread);
    struct Trial {
        PlantModel plant;
        double gainVariance = 0;
        double misfit = 0;
    };
    std::vector<Trial> trials;
    constexpr int kSteps = 24;
    for (int step = -kSteps; step <= kSteps; ++step) {
        const double delay = m_givenDelay + LawCalibration::kDelayDoubt * step / kSteps;
        if (delay < 1) continue;
        const FractionalDelay parts{delay};
        double squares = kGainWeight;
        double cross = kGainWeight * kUsualGain;
        for (std::size_t lag = 0; lag < kLags; ++lag) {
            const std::size_t at = 3 + m_firstLag + lag - parts.whole;
            const double shown = std::lerp(sums.ofCommand[at], sums.ofCommand[at - 1], parts.part);
            squares += shown * shown / variance;
            cross += shown * sums.ofError[lag] / variance;
        }
        trials.push_back({{cross / squares, delay},
                          1 / squares,
                          std::pow((delay - m_givenDelay) / kDelaySpread, 2) - cross * cross / squares});
    }

    // The mean and the spread over the delays, each weighed by its likelihood.
    const double least = std::ranges::min(trials, {}, &Trial::misfit).misfit;
    const auto meanOf = [&](const auto& figure) {
        double sum = 0;
        double total = 0;
        for (const Trial& trial : trials) {
            const double weight = std::exp((least - trial.misfit) / 2);
            sum += weight * figure(trial);
            total += weight;
        }
        return sum / total;
    };
    const PlantModel plant{meanOf([](const Trial& each) { return each.plant.opticalGain; }),
                           meanOf([](const Trial& each) { return each.plant.delay; })};
    return {plant, std::sqrt(meanOf([&](const Trial& each) {
                return each.gainVariance + std::pow(each.plant.opticalGain - plant.opticalGain, 2);
            })),
            std::sqrt(meanOf([&](const Trial& each) { return std::pow(each.plant.delay - plant.delay, 2); }))};
}

PlantEstimate PlantEstimator::estimate() const {
    Correlations sums{std::vector<double>(kLags), std::vector<double>(kLags + 3)};
    Fit found = fit(sums);
    for (std::size_t blocks = 0;
         blocks < m_blocks.size() && (blocks < kMinBlocks || found.gainError > 0.04 * found.plant.opticalGain);
         ++blocks) {
        const Correlations& block = m_blocks[blocks];
        std::ranges::transform(sums.ofError, block.ofError, sums.ofError.begin(), std::plus{});
        std::ranges::transform(sums.ofCommand, block.ofCommand, sums.ofCommand.begin(), std::plus{});
        sums.variance += block.variance;
        found = fit(sums);
    }
    const auto [gain, delay] = found.plant;
    const double delayMargin = kDelayMargin + 2 * found.delayError;
    return {
        found.plant,
        {std::max(gain - 2 * found.gainError, gain / 2) / kGainMargin, std::max(delay - delayMargin, 1.0)},
        {kGainMargin * std::min(gain + 2 * found.gainError, std::max(gain, kHighestLikelyGain)), delay + delayMargin}};
}

} // namespace kiloloop
