#include "tuning/filter_design.h"
#include "tuning/series.h"
#include <cmath>
#include <lapacke.h>
#include <numbers>

namespace kiloloop {

namespace {

/// The predictor works on the steps of the open-loop value, which span far less than the value does.
constexpr std::size_t kSteps = LawCalibration::kPredictorTaps - 1;

std::vector<double> autocorrelationOfSteps(std::span<const float> open, std::size_t lags) {
    // A sharp end would look like noise.
    constexpr std::size_t kTaper = 64;
    std::vector<float> steps(open.size() - 1 + lags);
    const std::span<float> real = std::span{steps}.first(open.size() - 1);
    std::ranges::transform(open.subspan(1), open, real.begin(), std::minus{});
    for (std::size_t k = 0; k < kTaper; ++k) {
        const auto weight =
            static_cast<float>(std::pow(std::sin(std::numbers::pi / 2 * (static_cast<double>(k) + 0.5) / kTaper), 2));
        real[k] *= weight;
        real[real.size() - 1 - k] *= weight;
    }
    std::vector<double> sums;
    for (std::size_t lag = 0; lag < lags; ++lag) sums.push_back(sumOfProducts(real, &steps[lag]));
    return sums;
}

/// For the prediction `kept o[k] + sum of weights[j] (o[k - j] - o[k - j - 1])`, where o is itself the error less what
/// the commands have added to it.
Filter filterOfPredictor(std::span<const double> weights, double kept, const PlantModel& plant) {
    const FractionalDelay delay{plant.delay};
    std::vector<double> taps(weights.size() + 1);
    taps[0] = kept;
    for (std::size_t j = 0; j < weights.size(); ++j) {
        taps[j] += weights[j];
        taps[j + 1] -= weights[j];
    }
    Filter filter{taps, std::vector<double>(taps.size() + delay.whole + 1)};
    filter.denominator[0] = 1;
    for (std::size_t j = 0; j < taps.size(); ++j) {
        filter.numerator[j] /= plant.opticalGain;
        filter.denominator[j + delay.whole] -= (1 - delay.part) * taps[j];
        filter.denominator[j + delay.whole + 1] -= delay.part * taps[j];
    }
    return filter;
}

} // namespace

double highestSafeGain(const PlantEstimate& plant, double leak) {
    double safe = 0;
    for (double step = 1 / plant.likeliest.opticalGain; step > 1e-3; step /= 2) {
        if (plant.allows(Filter::integrator(safe + step, leak))) safe += step;
    }
    return safe;
}

Filter bestIntegrator(std::span<const float> open, const PlantModel& plant, double leak, double highestGain) {
    constexpr std::size_t kGains = 16;
    using Lanes = std::array<float, kGains>;
    Lanes gains{};
    for (std::size_t i = 0; i < kGains; ++i)
        gains[i] =
            static_cast<float>(plant.opticalGain * highestGain * std::pow(static_cast<double>(i + 1) / kGains, 1.7));

    // The commands as the sensor sees them, in a ring.
    constexpr std::size_t kRing = 64;
    const FractionalDelay delay{plant.delay};
    Lanes command;
    command.fill(-open[0]);
    std::vector<Lanes> commands(kRing, command);
    Lanes squares{};
    const auto kept = static_cast<float>(1 - leak);
    for (std::size_t k = 0; k < open.size(); ++k) {
        const Lanes newer = commands[(k - delay.whole) % kRing];
        const Lanes older = commands[(k - delay.whole - 1) % kRing];
#pragma omp simd
        for (std::size_t i = 0; i < kGains; ++i) {
            const float error = open[k] + delay.mix(newer[i], older[i]);
            squares[i] += error * error;
            command[i] = kept * command[i] - gains[i] * error;
        }
        commands[k % kRing] = command;
    }
    return Filter::integrator(gains[std::ranges::min_element(squares) - squares.begin()] / plant.opticalGain, leak);
}

std::optional<Filter> bestPredictor(std::span<const float> open, const PlantEstimate& plant, double leak,
                                    double highestGain) {
    const FractionalDelay delay{plant.likeliest.delay};
    const std::vector<double> sums = autocorrelationOfSteps(open, kSteps + delay.whole + 3);
    const auto at = [&](std::size_t lag, std::size_t less) { return sums[lag > less ? lag - less : less - lag]; };
    const double newer = 1 - delay.part;
    const double older = delay.part;

    // Of the delayed steps with each other, and with how far the value moves during the delay.
    std::array<double, kSteps> among{};
    std::array<double, kSteps> withTarget{};
    for (std::size_t j = 0; j < kSteps; ++j) {
        among[j] = (newer * newer + older * older) * at(j, 0) + newer * older * (at(j + 1, 0) + at(j, 1));
        for (std::size_t i = 0; i <= delay.whole; ++i)
            withTarget[j] +=
                (i < delay.whole ? 1 : older) * (newer * at(j + delay.whole, i) + older * at(j + delay.whole + 1, i));
    }

    for (double share = 1e-4; share < 30 && sums[0] > 0; share *= 3) {
        // As if the values had that much more white noise.
        const double ridge = share * sums[0];
        std::array<double, kSteps * kSteps> normal{};
        for (std::size_t i = 0; i < kSteps; ++i) {
            for (std::size_t j = i; j < kSteps; ++j)
                normal[i * kSteps + j] = among[j - i] + (j == i ? 2 * ridge : j == i + 1 ? -ridge : 0);
        }
        std::array<double, kSteps> weights = withTarget;
        weights[0] -= ridge;
        if (LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', kSteps, 1, normal.data(), kSteps, weights.data(), kSteps) != 0)
            continue;
        // Some leak stays, so that what the sensor cannot see does not build up.
        Filter filter = filterOfPredictor(weights, 1 - leak / 4, plant.likeliest);
        // It must also come to rest when its feedback is lost, as with a dead actuator.
        if (filter.numerator[0] <= highestGain && filter.isStableOn({0, plant.likeliest.delay}) && plant.allows(filter))
            return filter;
    }
    return {};
}

double replayedSquare(const Filter& filter, const PlantModel& plant, std::span<const float> open,
                      std::span<const float> error, std::span<const float> command, std::size_t frames) {
    const FractionalDelay delay{plant.delay};
    const std::size_t past = std::max({filter.numerator.size(), filter.denominator.size(), delay.whole + 2});
    const auto tail = [&](std::span<const float> values) {
        return std::vector<float>(values.end() - static_cast<std::ptrdiff_t>(frames + past), values.end());
    };
    std::vector<float> errors = tail(error);
    std::vector<float> commands = tail(command);
    open = open.last(frames + past);
    // The oldest tap first, as the values lie.
    const std::vector<float> onErrors(filter.numerator.rbegin(), filter.numerator.rend());
    const std::vector<float> onCommands(filter.denominator.rbegin(), filter.denominator.rend() - 1);
    const auto gain = static_cast<float>(plant.opticalGain);
    for (std::size_t k = past; k < errors.size(); ++k) {
        errors[k] = open[k] + gain * delay.mix(commands[k - delay.whole], commands[k - delay.whole - 1]);
        commands[k] = -sumOfProducts(onErrors, &errors[k + 1 - onErrors.size()]) -
                      sumOfProducts(onCommands, &commands[k - onCommands.size()]);
    }
    constexpr std::size_t kTakeover = 32;
    const double square = meanSquareOf(std::span{errors}.last(frames - kTakeover));
    return std::isfinite(square) ? square : HUGE_VAL;
}

} // namespace kiloloop
