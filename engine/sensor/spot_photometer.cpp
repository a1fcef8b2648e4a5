#include "sensor/spot_photometer.h"

#include "math/pixel.h"
#include "sensor/centroids/centroid_kernels.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace kiloloop {
namespace {

/// The first number of subapertures shows bright spots, and the second those that are fainter than the noise.
constexpr std::size_t kMinSampled = 32;
constexpr std::size_t kMaxSampled = 128;
/// A smaller sensor cannot be sure to show its spots in turbulence, and so is also judged by its level.
constexpr double kMinDegreesForSpots = 128;

/// In an order of which any beginning is spread over the whole pupil, as even steps along the rows would not be.
std::vector<std::size_t> sampleOf(const std::vector<std::size_t>& corners) {
    auto stride = static_cast<std::size_t>(static_cast<double>(corners.size()) / std::numbers::phi);
    while (std::gcd(stride, corners.size()) != 1) ++stride;
    std::vector<std::size_t> sample(std::min(corners.size(), kMaxSampled));
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = corners[i * stride % corners.size()];
    return sample;
}

SpotOptics opticsOf(const SensorCalibration& sensor) {
    const Lenslets& lenslets = sensor.spots->lenslets;
    SpotOptics optics{sensor.pixels,
                      sensor.shape[0],
                      static_cast<std::size_t>(lenslets.window()),
                      {},
                      static_cast<float>(lenslets.threshold)};
    for (const Subaperture& each : sensor.spots->subapertures)
        optics.corners.push_back(each.y * optics.frameWidth + each.x);
    return optics;
}

std::optional<Light> withTotals(Light light, const SpotTotals& frame) noexcept {
    if (std::isnan(frame.light)) return {};
    light.flux = frame.light;
    light.corrupt = isImpossiblePixel(frame.peak, light.starlight);
    if (frame.mostlyDark()) light.snr = 0;
    return light;
}

} // namespace

SpotPhotometer::SpotPhotometer(const SensorCalibration& sensor)
    : m_optics(opticsOf(sensor)), m_area(m_optics.pitch * m_optics.pitch), m_sample(sampleOf(m_optics.corners)),
      m_frame(sensor.shape.elements()), m_levels(m_sample.size()), m_statistics(m_area) {}

template <typename Calibrated>
Light SpotPhotometer::findSpots(const Calibrated& calibrated) noexcept {
    m_statistics.clear();
    std::size_t sampled = 0;
    double snr = 0;
    while (sampled < m_sample.size() && snr < 5 * Light::kDetected) {
        const Corners next = Corners{m_sample}.subspan(sampled, std::min(kMinSampled, m_sample.size() - sampled));
        addSubapertures(m_optics, calibrated(next), next, &m_levels[sampled], m_statistics);
        sampled += next.size();
        snr = snrOfSpots();
    }
    if (m_optics.pitch < kMinPitchForSpots ||
        static_cast<double>(m_sample.size()) * degreesOfFreedom() < kMinDegreesForSpots) {
        const auto count = static_cast<double>(sampled * m_area);
        snr = std::max(snr, snrOfLevel(totals().sum / count, totals().negativeSquares / count));
    }
    // The upper quartile, since subapertures beyond the pupil may be in use too.
    const std::span levels = std::span{m_levels}.first(sampled);
    std::ranges::replace_if(levels, [](float level) { return std::isnan(level); }, 0);
    const auto typical = levels.begin() + static_cast<std::ptrdiff_t>(3 * (sampled - 1) / 4);
    std::ranges::nth_element(levels, typical);
    return {.method = Light::Method::Spots,
            .starlight = *typical * static_cast<double>(m_optics.corners.size()),
            .snr = snr};
}

void SpotPhotometer::read(const FrameSource& source, const FrameBand& band, Corners corners) noexcept {
    const std::size_t count = source.sliceBytes / sizeOf(source.type);
    const std::size_t begin = band.index * count;
    const auto forEachLine = [&](const auto& visit) {
        for (const std::size_t corner : corners) {
            for (std::size_t line = 0, first = corner; line < m_optics.pitch; ++line, first += m_optics.frameWidth) {
                if (first >= begin && first < begin + count) visit(first);
            }
        }
    };
    const float* dark = m_optics.pixels->dark.data();
    const float* weight = m_optics.pixels->weight.data();
    visitPixelType(source.type, [&]<typename Pixel>(Pixel) {
        const auto* pixels = reinterpret_cast<const Pixel*>(source.slice(band.slice));
        // Another core has written these lines, and they come much sooner when they are asked for together.
        forEachLine([&](std::size_t first) { __builtin_prefetch(pixels + (first - begin)); });
        forEachLine([&](std::size_t first) {
            for (std::size_t i = first; i < first + m_optics.pitch; ++i)
                m_frame[i] = lightIn(pixels[i - begin], dark[i], weight[i]);
        });
    });
}

std::optional<Light> SpotPhotometer::measure(std::span<const float> pixels) noexcept {
    SpotTotals frame;
    addToTotals(pixels, frame);
    return withTotals(findSpots([&](Corners) { return pixels.data(); }), frame);
}

std::optional<Light> SpotPhotometer::measure(const FrameSource& source, const FrameBand& last,
                                             const Reconstructor& centroids) noexcept {
    const Light spots = findSpots([&](Corners corners) {
        read(source, last, corners);
        return m_frame.data();
    });
    return withTotals(spots, centroids.spotTotals());
}

/// Of one subaperture, once its rows and columns have been taken out. It has as many diagonal pairs.
double SpotPhotometer::degreesOfFreedom() const noexcept {
    return std::pow(m_optics.pitch - 1, 2);
}

double SpotPhotometer::snrOfSpots() const noexcept {
    return totals().voters == 0 || isPlateau() ? 0 : std::max(snrOfSmoothness(), snrOfStack());
}

/// Sky through a field stop is a plateau with a dark rim, where a spot is a peak. A faint one shows only in the sum of
/// the subapertures.
bool SpotPhotometer::isPlateau() const noexcept {
    const auto [fall, rise] = std::ranges::minmax(m_statistics.profile);
    return totals().rises < 0.8 * totals().falls || (totals().rises < 1.2 * totals().falls && rise < -0.8 * fall);
}

/// Finds spots that span several pixels, wherever they lie.
double SpotPhotometer::snrOfSmoothness() const noexcept {
    const double pairs = totals().voters * degreesOfFreedom();
    const double ofNoise = pairs / static_cast<double>(m_area);
    return (totals().diagonals - ofNoise) / std::sqrt(pairs);
}

/// Finds spots of any size that lie alike in their subapertures, by an analysis of variance.
double SpotPhotometer::snrOfStack() const noexcept {
    if (totals().voters < 2) return 0;
    const double degrees = degreesOfFreedom();
    const double common =
        std::inner_product(m_statistics.stack.begin(), m_statistics.stack.end(), m_statistics.stack.begin(), 0.0) /
        (totals().voters * degrees);
    const double noise = std::max((totals().voters - common) / (totals().voters - 1), 1e-6);
    // From chi-squared to standard deviations (Wilson and Hilferty, 1931).
    const double variance = 2 / (9 * degrees);
    return (std::cbrt(common / noise) - 1 + variance) / std::sqrt(variance);
}

} // namespace kiloloop
