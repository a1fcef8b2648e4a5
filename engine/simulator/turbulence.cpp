#include "simulator/turbulence.h"

#include "calibration/fourier.h"
#include "core/random.h"
#include "parallel/for_each.h"

#include <algorithm>
#include <array>

namespace kiloloop {
namespace {

using parallel::Index;

constexpr Index kScreenSide = 512;

struct Layer {
    /// The squares sum to 1.
    float weight;
    double windX, windY, startX, startY;
};
constexpr std::array<Layer, 2> kLayers{{{0.8F, 0.97, 0.23, 0, 0}, {0.6F, -0.41, 0.91, 200, 300}}};

} // namespace

Turbulence::Turbulence(const Model& model) : m_wind(model.wind), m_screen(kScreenSide * kScreenSide) {
    std::vector<std::complex<float>> waves(m_screen.size());
    parallel::Executor cpu;
    const double strength = 0.023 * std::pow(model.friedLength, -5.0 / 3);
    parallel::forEach2d(cpu, {0, kScreenSide}, {0, kScreenSide}, [&](Index x, Index y) {
        const auto frequency = [](Index k) { return static_cast<double>(std::min(k, kScreenSide - k)) / kScreenSide; };
        const double squared = std::pow(frequency(x), 2) + std::pow(frequency(y), 2) + std::pow(model.outerScale, -2);
        const auto amplitude = static_cast<float>(std::sqrt(strength * std::pow(squared, -11.0 / 6)) / kScreenSide);
        const Index i = y * kScreenSide + x;
        waves[i] = amplitude * std::complex{randomNormal(2 * i), randomNormal(2 * i + 1)};
    });
    waves[0] = 0;
    Fourier{{kScreenSide, kScreenSide}}.transform(waves);
    std::ranges::transform(waves, m_screen.begin(), [](std::complex<float> wave) { return wave.real(); });
}

void Turbulence::sample(parallel::Executor& executor, double frames, Index side, std::span<float> phase) const {
    std::ranges::fill(phase, 0);
    const auto count = std::ssize(phase);
    for (const Layer& layer : kLayers) {
        const double blown = m_wind * frames;
        const double shiftX = layer.startX + blown * layer.windX;
        const double shiftY = layer.startY + blown * layer.windY;
        const auto wholeX = static_cast<Index>(std::floor(shiftX));
        const auto wholeY = static_cast<Index>(std::floor(shiftY));
        const auto partX = static_cast<float>(shiftX - std::floor(shiftX));
        const auto partY = static_cast<float>(shiftY - std::floor(shiftY));
        parallel::forEach2d(executor, {0, side}, {0, divideUp(count, side)}, [&](Index x, Index y) {
            const auto at = [&](Index right, Index up) {
                return m_screen[((y + wholeY + up) & (kScreenSide - 1)) * kScreenSide +
                                ((x + wholeX + right) & (kScreenSide - 1))];
            };
            const float below = at(0, 0) + partX * (at(1, 0) - at(0, 0));
            const float above = at(0, 1) + partX * (at(1, 1) - at(0, 1));
            if (y * side + x < count) phase[y * side + x] += layer.weight * (below + partY * (above - below));
        });
    }
}

} // namespace kiloloop
