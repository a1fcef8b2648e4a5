#include "calibration/fourier.h"
#include "core/random.h"
#include "parallel/reduce.h"
#include "simulator/plant.h"
#include "simulator/turbulence.h"

#include <array>
#include <numbers>
#include <numeric>

namespace kiloloop {
namespace {

using parallel::Index;
using telescope::kLenslets;
using telescope::kPitch;

constexpr Index kSamplesPerLenslet = 5;
constexpr Index kSide = kLenslets * kSamplesPerLenslet;
constexpr Index kActuators = kLenslets + 1;
constexpr Index kCameraSide = Index{kLenslets} * kPitch;
constexpr Index kFourierSide = 160;
constexpr Index kStarSide = 80;
constexpr float kTurn = 2 * std::numbers::pi_v<float>;

/// An 8 m pupil at 1.65 microns, with a Fried length of 1 m, an outer scale of 25 m, and a wind of 10 m/s at 1 kHz.
constexpr Turbulence::Model kAtmosphere{
    .friedLength = kSide / 8.0, .outerScale = 25 * kSide / 8.0, .wind = 0.01 * kSide / 8};
constexpr float kRadiansPerMicron = kTurn / 1.65F;
/// The share of an actuator's movement that shows at its neighbour.
constexpr float kCoupling = 0.3F;
/// How far a spot moves for one wave of tilt across its subaperture.
constexpr float kPixelsPerWave = 1.5F;
constexpr float kSpotSigma = 0.9F;
constexpr float kPhotons = 4000;
constexpr float kBias = 100;
constexpr float kReadNoise = 3;

bool inPupil(Index x, Index y) {
    const auto squared = [](Index at) { return (2 * at + 1 - kSide) * (2 * at + 1 - kSide); };
    return squared(x) + squared(y) <= kSide * kSide;
}

/// The share of a subaperture that the pupil lights.
float litShare(Index lenslet) {
    const auto lit = [&](Index sample) {
        return inPupil(lenslet % kLenslets * kSamplesPerLenslet + sample % kSamplesPerLenslet,
                       lenslet / kLenslets * kSamplesPerLenslet + sample / kSamplesPerLenslet)
                   ? 1.0F
                   : 0.0F;
    };
    constexpr Index kSamples = kSamplesPerLenslet * kSamplesPerLenslet;
    return parallel::foldInOrder<float>({0, kSamples}, lit, parallel::Sum{}) / kSamples;
}

float influence(Index sample, Index actuator) {
    const float distance = (static_cast<float>(sample) + 0.5F) / kSamplesPerLenslet - static_cast<float>(actuator);
    return std::pow(kCoupling, distance * distance);
}

/// Zernike's tip, tilt and focus, each with an rms of 1 over the pupil.
std::array<float, 3> lowOrdersAt(Index sampleX, Index sampleY) {
    const float x = static_cast<float>(2 * sampleX + 1 - kSide) / kSide;
    const float y = static_cast<float>(2 * sampleY + 1 - kSide) / kSide;
    return {2 * x, 2 * y, std::numbers::sqrt3_v<float> * (2 * (x * x + y * y) - 1)};
}

class Telescope final : public Plant {
public:
    Telescope() {
        parallel::forEach2d(m_cpu, {0, kSide}, {0, kActuators}, [&](Index sample, Index actuator) {
            m_influence[actuator][sample] = influence(sample, actuator);
        });
        parallel::forEach(m_cpu, {0, std::ssize(m_spots)},
                          [&](Index lenslet) { m_spots[lenslet].lit = litShare(lenslet); });
        for (Index i = 0; i < kSide * kSide; ++i) {
            if (inPupil(i % kSide, i / kSide)) m_pupil.push_back(i);
        }
    }

    Shape mirrorShape() const override { return {kActuators, kActuators}; }
    Shape sensorShape() const override { return {kCameraSide, kCameraSide}; }
    PixelType sensorType() const override { return PixelType::U16; }

    Quality expose(const Conditions& conditions, std::span<const float> command, std::span<float> frame) override {
        m_turbulence.sample(m_cpu, conditions.blown, kSide, m_phase);
        addMirror(conditions.turbulence, command);
        if (conditions.lowOrders != std::array<float, 3>{}) addLowOrders(conditions.lowOrders);
        const double residualRms = placeSpots();
        const std::uint64_t draws = randomSequence(conditions.frame);
        parallel::forEach2d(m_cpu, {0, kCameraSide}, {0, kCameraSide}, [&](Index x, Index y) {
            const Spot& spot = m_spots[y / kPitch * kLenslets + x / kPitch];
            const float photons =
                conditions.light * kPhotons * spot.lit * spot.profile[0][x % kPitch] * spot.profile[1][y % kPitch];
            const float noise = conditions.noise * std::sqrt(photons + kReadNoise * kReadNoise);
            frame[y * kCameraSide + x] = kBias + photons + noise * randomNormal(draws + y * kCameraSide + x);
        });
        const auto wave = [&](Index i) { return std::polar(1.0F, m_phase[m_pupil[i]]); };
        const auto sum =
            parallel::foldInOrder<std::complex<float>>(parallel::upTo(m_pupil.size()), wave, parallel::Sum{});
        return {residualRms, std::norm(sum / static_cast<float>(m_pupil.size()))};
    }

    const Truth* truth() override {
        const auto area = static_cast<float>(m_pupil.size());
        const Range pupil = parallel::upTo(m_pupil.size());
        const float piston =
            parallel::foldInOrder<float>(pupil, [&](Index i) { return m_phase[m_pupil[i]]; }, parallel::Sum{}) / area;
        std::ranges::fill(m_field, 0);
        for (const Index i : m_pupil) {
            m_truth.phase.values[i] = m_phase[i] - piston;
            m_field[i / kSide * kFourierSide + i % kSide] = std::polar(1 / area, m_phase[i]);
        }
        m_fourier.transform(m_field);
        parallel::forEach2d(m_cpu, {0, kStarSide}, {0, kStarSide}, [&](Index x, Index y) {
            const auto wrapped = [](Index at) { return (at - kStarSide / 2 + kFourierSide) % kFourierSide; };
            m_truth.star.values[y * kStarSide + x] = std::norm(m_field[wrapped(y) * kFourierSide + wrapped(x)]);
        });
        return &m_truth;
    }

private:
    using Range = parallel::Range;

    struct Spot {
        float lit = 0;
        std::array<std::array<float, kPitch>, 2> profile{};
    };

    /// The influence is a Gaussian, so it can be applied along x and then along y.
    void addMirror(float turbulence, std::span<const float> command) {
        std::array<std::array<float, kSide>, kActuators> rows{};
        parallel::forEach2d(m_cpu, {0, kSide}, {0, kActuators}, [&](Index x, Index row) {
            for (Index a = 0; a < kActuators; ++a) rows[row][x] += command[row * kActuators + a] * m_influence[a][x];
        });
        parallel::forEach2d(m_cpu, {0, kSide}, {0, kSide}, [&](Index x, Index y) {
            float microns = 0;
            for (Index row = 0; row < kActuators; ++row) microns += rows[row][x] * m_influence[row][y];
            m_phase[y * kSide + x] = turbulence * m_phase[y * kSide + x] + kRadiansPerMicron * microns;
        });
    }

    void addLowOrders(const std::array<float, 3>& microns) {
        parallel::forEach2d(m_cpu, {0, kSide}, {0, kSide}, [&](Index x, Index y) {
            const std::array<float, 3> modes = lowOrdersAt(x, y);
            m_phase[y * kSide + x] +=
                kRadiansPerMicron * std::inner_product(modes.begin(), modes.end(), microns.begin(), 0.0F);
        });
    }

    /// Each spot moves with its subaperture's mean tilt. Returns the movement's rms, in pixels.
    double placeSpots() {
        double squares = 0;
        double count = 0;
        parallel::forEach(m_cpu, {0, std::ssize(m_spots)}, 2, [&](Index lenslet, Index axis) {
            Spot& spot = m_spots[lenslet];
            const float* corner = &m_phase[(lenslet / kLenslets * kSide + lenslet % kLenslets) * kSamplesPerLenslet];
            const Index along = axis == 0 ? 1 : kSide;
            const Index across = axis == 0 ? kSide : 1;
            float rise = 0;
            for (Index i = 0; i < kSamplesPerLenslet; ++i)
                rise += corner[i * across + (kSamplesPerLenslet - 1) * along] - corner[i * across];
            const float shift = kPixelsPerWave * rise / (kSamplesPerLenslet - 1) / kTurn;
            for (unsigned pixel = 0; pixel < kPitch; ++pixel) {
                const float distance = (static_cast<float>(pixel) - (kPitch - 1) / 2.0F - shift) / kSpotSigma;
                spot.profile[axis][pixel] = std::exp(-distance * distance / 2) / (kSpotSigma * std::sqrt(kTurn));
            }
            squares += spot.lit >= 0.5 ? shift * shift : 0;
            count += spot.lit >= 0.5 ? 1 : 0;
        });
        return std::sqrt(squares / count);
    }

    parallel::Executor m_cpu;
    Turbulence m_turbulence{kAtmosphere};
    Fourier m_fourier{{kFourierSide, kFourierSide}};
    std::array<std::array<float, kSide>, kActuators> m_influence{};
    std::array<Spot, std::size_t{kLenslets} * kLenslets> m_spots;
    std::vector<Index> m_pupil;
    std::array<float, kSide * kSide> m_phase{};
    std::array<std::complex<float>, kFourierSide * kFourierSide> m_field;
    Truth m_truth{Image{{kSide, kSide}}, Image{{kStarSide, kStarSide}}};
};

} // namespace

Image telescope::validLenslets() {
    Image valid{{kLenslets, kLenslets}};
    for (Index i = 0; i < std::ssize(valid.values); ++i) valid.values[i] = litShare(i) >= 0.5 ? 1 : 0;
    return valid;
}

Image telescope::lowOrdersOfMirror() {
    constexpr Index kCells = kActuators * kActuators;
    Image images{{kActuators, kActuators, 3}};
    float area = 0;
    for (Index sample = 0; sample < kSide * kSide; ++sample) {
        const Index x = sample % kSide;
        const Index y = sample / kSide;
        if (!inPupil(x, y)) continue;
        ++area;
        for (Index i = 0; i < 3 * kCells; ++i)
            images.values[i] +=
                lowOrdersAt(x, y)[i / kCells] * influence(x, i % kActuators) * influence(y, i % kCells / kActuators);
    }
    for (float& value : images.values) value /= area;
    return images;
}

std::unique_ptr<Plant> makeTelescope() {
    return std::make_unique<Telescope>();
}

} // namespace kiloloop
