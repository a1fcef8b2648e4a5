#include "controller/filter.h"
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

namespace kiloloop {

double stabilityLimit(double delay) {
    return 2 * std::sin(std::numbers::pi / (4 * delay - 2));
}

double Filter::rejection(const PlantModel& plant, double cyclesPerFrame) const {
    const auto responseOf = [&](std::span<const double> taps, std::size_t lag) {
        std::complex<double> sum;
        for (const double tap : taps)
            sum += tap * std::polar(1.0, -2 * std::numbers::pi * cyclesPerFrame * static_cast<double>(lag++));
        return sum;
    };
    const FractionalDelay delay{plant.delay};
    const std::complex<double> late = responseOf(std::vector<double>{1 - delay.part, delay.part}, delay.whole);
    const std::complex<double> below = responseOf(denominator, 0);
    return std::norm(below / (below + plant.opticalGain * late * responseOf(numerator, 0)));
}

void Filter::normalize(double factor) {
    const double first = denominator[0];
    for (double& tap : numerator) tap *= factor / first;
    for (double& tap : denominator) tap /= first;
}

bool Filter::isStableOn(const PlantModel& plant) const {
    const FractionalDelay delay{plant.delay};
    std::vector<double> characteristic = denominator;
    characteristic.resize(std::max(denominator.size(), numerator.size() + delay.whole + 1));
    for (std::size_t tap = 0; tap < numerator.size(); ++tap) {
        characteristic[tap + delay.whole] += plant.opticalGain * (1 - delay.part) * numerator[tap];
        characteristic[tap + delay.whole + 1] += plant.opticalGain * delay.part * numerator[tap];
    }
    // A pole on the circle itself, as of an integrator with no gain and no leak, does no harm.
    double shrink = 1;
    for (double& coefficient : characteristic) coefficient *= std::exchange(shrink, shrink * (1 - 1e-6));

    // The test of Schur and Cohn: every reflection coefficient must be under 1.
    for (std::size_t order = characteristic.size() - 1; order > 0; --order) {
        const double reflection = characteristic[order] / characteristic[0];
        if (!(std::abs(reflection) < 1)) return false;
        for (std::size_t low = 0, high = order; low <= high; ++low, --high) {
            const double first = characteristic[low];
            characteristic[low] -= reflection * characteristic[high];
            if (low != high) characteristic[high] -= reflection * first;
        }
    }
    return true;
}

} // namespace kiloloop
