#include "calibration/measuring/poke_patterns.h"
#include "core/text.h"
#include "image/stack.h"
#include <bit>

namespace kiloloop {

namespace {

/// The probe of a zonal measurement has this many actuators, far apart, since any one of them may be unseen.
constexpr std::size_t kProbedActuators = 7;

/// In place, over `order` frames, and divided by `order`: its own inverse but for that factor.
void undoHadamard(std::span<float> frames, std::size_t order) {
    const std::size_t pixels = frames.size() / order;
    for (std::size_t distance = 1; distance < order; distance *= 2) {
        for (std::size_t pattern = 0; pattern < order; ++pattern) {
            if ((pattern & distance) != 0) continue;
            float* first = &frames[pattern * pixels];
            float* second = &frames[(pattern + distance) * pixels];
            for (std::size_t i = 0; i < pixels; ++i)
                std::tie(first[i], second[i]) = std::pair{(first[i] + second[i]) / 2, (first[i] - second[i]) / 2};
        }
    }
}

Signal withUnitPeak(std::span<const float> shape) {
    Signal scaled(shape.begin(), shape.end());
    const float peak = largestMagnitude(shape);
    for (float& value : scaled) value = peak > 0 ? value / peak : 0;
    return scaled;
}

} // namespace

std::size_t requireModesOfMirror(const ImageSource& modes, const Shape& mirror) {
    if (const std::optional<Stack> stack = Stack::ofImages(modes.image->shape, mirror)) return stack->count;
    throw SetupError{fmt::format("{} is {}, which is no stack of the mirror's shape, {}.", modes.text(),
                                 modes.image->shape.text(), mirror.text())};
}

PokePatterns::PokePatterns(const PokedMirror& mirror, bool zonal, const ImageSource& modes)
    : m_actuators(mirror.actuators()), m_random(randomPattern(mirror)), m_zonal(zonal), m_modes(modes.image),
      m_count(hadamard() ? std::bit_ceil(m_actuators.size()) : m_actuators.size()) {
    if (!m_modes) return;
    m_count = requireModesOfMirror(modes, mirror.shape());
    for (std::size_t index = 0; index < m_count; ++index) {
        const float peak = largestMagnitude(mode(index));
        if (!std::isfinite(peak))
            throw SetupError{fmt::format("Mode {} of {} has NaN or an infinity.", index, modes.text())};
        for (std::size_t cell = 0; cell < m_random.size(); ++cell) {
            if (m_random[cell] != 0 || std::abs(mode(index)[cell]) <= 1e-5F * peak) continue;
            throw SetupError{fmt::format("Mode {} of {} moves element {}, which is not among the actuators.", index,
                                         modes.text(), cell),
                             "Make the modes for these actuators."};
        }
    }
}

Signal PokePatterns::operator[](std::size_t index) const {
    if (m_modes) return withUnitPeak(mode(index));
    Signal pattern(m_random.size());
    for (std::size_t i = 0; i < m_actuators.size(); ++i) {
        const float sign = m_zonal ? (i == index ? 1 : 0) : std::popcount(i & index) % 2 == 0 ? 1 : -1;
        pattern[m_actuators[i]] = sign * m_random[m_actuators[i]];
    }
    return pattern;
}

Signal PokePatterns::forDelay() const {
    if (!m_modes) return m_random;
    Signal sum(m_random.size());
    for (std::size_t index = 0; index < m_count; ++index) addScaled(sum, randomSign(index), (*this)[index]);
    return withUnitPeak(sum);
}

Signal PokePatterns::forProbe() const {
    if (m_modes) return (*this)[m_count / 2];
    if (hadamard() || m_count <= kProbedActuators) return m_random;
    Signal pattern(m_random.size());
    for (std::size_t i = 0; i < kProbedActuators; ++i)
        addScaled(pattern, 1, (*this)[(2 * i + 1) * m_count / (2 * kProbedActuators)]);
    return pattern;
}

double PokePatterns::probeAdvantage() const {
    if (m_modes) return 1;
    return static_cast<double>(m_zonal ? std::min(m_count, kProbedActuators) : m_actuators.size()) * noiseFactor();
}

double PokePatterns::noiseFactor() const {
    if (!m_modes) return m_zonal ? 1 : 1 / static_cast<double>(m_count);
    double squares = 0;
    for (std::size_t index = 0; index < m_count; ++index) squares += std::pow(largestMagnitude(mode(index)), 2);
    return squares / static_cast<double>(m_count);
}

Image PokePatterns::decode(Image stack, const Shape& sensor) const {
    const auto imageOf = [&](Image& images, std::size_t index) {
        return std::span{images.values}.subspan(index * sensor.elements(), sensor.elements());
    };
    if (hadamard()) undoHadamard(stack.values, m_count);
    Image response{sensor.stacked(m_modes ? m_count : m_random.size())};
    for (std::size_t i = 0; i < (m_modes ? m_count : m_actuators.size()); ++i) {
        if (m_modes) addScaled(imageOf(response, i), largestMagnitude(mode(i)), imageOf(stack, i));
        if (!m_modes) addScaled(imageOf(response, m_actuators[i]), m_random[m_actuators[i]], imageOf(stack, i));
    }
    return response;
}

} // namespace kiloloop
