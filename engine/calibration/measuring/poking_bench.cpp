#include "calibration/measuring/poking_bench.h"
#include "core/random.h"

namespace kiloloop {

float randomSign(std::uint64_t counter) {
    return randomBits(counter) % 2 == 0 ? 1 : -1;
}

Signal randomPattern(const PokedMirror& mirror) {
    Signal pattern(mirror.shape().elements());
    for (const std::size_t cell : mirror.actuators()) pattern[cell] = randomSign(cell);
    // The sensor does not see piston, which is all that a few equal signs would be.
    if (const std::vector<std::size_t>& cells = mirror.actuators(); cells.size() > 1)
        pattern[cells[1]] = -pattern[cells[0]];
    return pattern;
}

void addScaled(std::span<float> sums, double factor, std::span<const float> terms) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += static_cast<float>(factor) * terms[i];
}

PokingBench::PokingBench(const StreamFolder& folder, std::span<const CameraSpec> cameras, const PokeLimits& limits,
                         const Progress& progress)
    : m_sensor(folder, cameras, progress), m_mirror(folder, limits), m_squaredChanges(m_sensor.shape().elements()),
      m_weights(m_squaredChanges.size(), 1) {
    for (const CameraReader& camera : m_sensor.cameras()) {
        if (camera.stream().inode() == m_mirror.stream().inode())
            throw SetupError{"The mirror and the sensor are the same stream."};
    }
    m_sensor.watch();
    measureNoise();
    m_midpoint.resize(m_lastFrame.size());
    addScaled(m_midpoint, 1 / m_mirror.amplitude(), m_lastFrame);
    // The first pair is compared with that one noisy frame, so it must not set the usual imbalance by itself.
    m_imbalances.add(0);
}

void PokingBench::noteNoise(std::span<const float> frame, bool first) {
    for (std::size_t i = 0; i < frame.size() && !first; ++i)
        m_squaredChanges[i] += (frame[i] - m_lastFrame[i]) * (frame[i] - m_lastFrame[i]);
    m_changes += first ? 0 : 1;
    m_lastFrame.assign(frame.begin(), frame.end());
}

Signal PokingBench::noiseVariance() const {
    Signal variance;
    for (const double sum : m_squaredChanges)
        variance.push_back(static_cast<float>(sum / (2 * static_cast<double>(m_changes))));
    return variance;
}

void PokingBench::measureNoise() {
    // Enough to catch a dark lenslet that noise lights only now and then, unless the camera is slow.
    constexpr unsigned kMinFrames = 16;
    constexpr unsigned kMaxFrames = 128;
    noteNoise(m_sensor.read(1), true);
    const Instant begun = Clock::now();
    const unsigned firstAge = m_sensor.cameras().front().age();
    while (m_changes < kMinFrames || (m_changes < kMaxFrames && Clock::now() - begun < 1s))
        noteNoise(m_sensor.read(1), false);
    m_rateHz = (m_sensor.cameras().front().age() - firstAge) / toSeconds(Clock::now() - begun);
    weighByNoise();
}

void PokingBench::weighByNoise() {
    Signal noisy = noiseVariance();
    std::erase(noisy, 0);
    if (noisy.empty()) return;
    std::ranges::sort(noisy);
    const float usual = 3 * noisy[noisy.size() / 2];
    std::ranges::transform(noiseVariance(), m_weights.begin(),
                           [&](float variance) { return usual / std::max(variance, usual); });
}

double PokingBench::dot(std::span<const float> a, std::span<const float> b) const {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < a.size(); ++i) sum += static_cast<double>(m_weights[i] * a[i]) * b[i];
    return sum;
}

PokingBench::Pair PokingBench::pokeOnce(std::span<const float> pattern, Exposure exposure, double share) {
    Signal response(m_weights.size());
    Signal midpoint(response);
    // In a random order, so that a drift does not add up from one to the next.
    const double first = randomSign(randomSequence(1) + m_pokes++);
    for (const double sign : {first, -first}) {
        m_mirror.poke(pattern, sign * share);
        m_sensor.mark();
        for (unsigned index = 0; index < exposure.frames; ++index) {
            const std::span<const float> frame = m_sensor.read(exposure.firstFrame);
            addScaled(response, sign / (2 * share * m_mirror.amplitude() * exposure.frames), frame);
            addScaled(midpoint, 1 / (2 * m_mirror.amplitude() * exposure.frames), frame);
            noteNoise(frame, index == 0);
        }
    }
    return {std::move(response), std::move(midpoint)};
}

Signal PokingBench::pushAndPull(std::span<const float> pattern, Exposure exposure, double share) {
    // Noise, drift and a sensor's curvature move the midpoint too, so the last attempt stands.
    constexpr int kAttempts = 4;
    for (int attempt = 1;; ++attempt) {
        Pair pair = pokeOnce(pattern, exposure, share);
        Signal shift = pair.midpoint;
        addScaled(shift, -1, m_midpoint);
        const double imbalance = dot(shift, shift);
        const double allowed =
            std::max(4 * m_imbalances.median(), 0.01 * share * share * dot(pair.response, pair.response));
        if (imbalance > allowed && attempt < kAttempts) continue;
        m_imbalances.add(imbalance);
        m_midpoint = std::move(pair.midpoint);
        return std::move(pair.response);
    }
}

} // namespace kiloloop
