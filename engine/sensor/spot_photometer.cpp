#include "sensor/spot_photometer.h"

#include "sensor/centroids/centroid_kernels.h"

#include <algorithm>

#include <numeric>

namespace kiloloop {
namespace {

/// One group of subapertures shows bright spots, and this many show those that are fainter than the noise.
constexpr std::size_t kMaxSampled = 128;
/// A smaller sensor cannot be sure to show its spots in turbulence, and so is also judged by its level.
constexpr double kMinDegreesForSpots = 128;

std::optional<Light> withTotals(Light light, const SpotTotals& frame) noexcept {
    if (std::isnan(frame.light)) return {};
    light.flux = frame.light;
    light.corrupt = isImpossiblePixel(frame.peak, light.starlight);
    if (frame.mostlyDark()) light.snr = 0;
    return light;
}

} // namespace

SpotPhotometer::SpotPhotometer(const SensorCalibration& sensor)
    : m_spots(sensor.spots), m_pitch(m_spots->lenslets.window()), m_area(m_pitch * m_pitch),
      m_sample(sensor, kMaxSampled), m_levels(m_sample.size()), m_statistics(m_area) {}

template <typename Windows>
Light SpotPhotometer::findSpots(const Windows& windowsOf) noexcept {
    m_statistics.clear();
    std::size_t sampled = 0;
    double snr = 0;
    for (std::size_t group = 0; group < m_sample.groups() && snr < 5 * Light::kDetected; ++group) {
        const WindowGroup windows = windowsOf(group);
        addSubapertures(windows, static_cast<float>(m_spots->lenslets.threshold), &m_levels[sampled], m_statistics);
        sampled += windows.count;
        snr = snrOfSpots();
    }
    if (m_pitch < kMinPitchForSpots ||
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
            .starlight = *typical * static_cast<double>(m_spots->subapertures.size()),
            .snr = snr};
}

void SpotPhotometer::readEarlyBand(const FrameSource& source, const FrameBand& band) noexcept {
    for (std::size_t group = 0; group < m_sample.groups(); ++group) m_sample.read(source, band, group);
}

std::optional<Light> SpotPhotometer::measure(std::span<const float> pixels) noexcept {
    SpotTotals frame;
    addToTotals(pixels, frame);
    return withTotals(findSpots([&](std::size_t group) { return m_sample.take(pixels, group); }), frame);
}

std::optional<Light> SpotPhotometer::measure(const FrameSource& source, const FrameBand& last,
                                             const Reconstructor& centroids) noexcept {
    const Light spots = findSpots([&](std::size_t group) {
        m_sample.read(source, last, group);
        return m_sample.calibrate(source.type, group);
    });
    return withTotals(spots, centroids.spotTotals());
}

/// Of one subaperture, once its rows and columns have been taken out. It has as many diagonal pairs.
double SpotPhotometer::degreesOfFreedom() const noexcept {
    return std::pow(m_pitch - 1, 2);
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
