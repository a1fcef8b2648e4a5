#include "sensor/photometer.h"

#include "mvm/cpu/frame_kernels.h"
#include "sensor/centroids/spot_statistics.h"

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

class SpotPhotometer final : public Photometer {
public:
    explicit SpotPhotometer(SpotOptics optics)
        : m_optics(std::move(optics)), m_area(m_optics.pitch * m_optics.pitch), m_sample(sampleOf(m_optics.corners)),
          m_levels(m_sample.size()), m_statistics(m_area) {}

    std::optional<Light> measure(std::span<const float> pixels) noexcept override {
        const PixelSums frame = sumPixels(pixels, m_optics.pixels->weight.data(), HUGE_VALF);
        if (std::isnan(frame.sum)) return {};
        m_statistics.clear();
        std::size_t sampled = 0;
        double snr = 0;
        while (sampled < m_sample.size() && snr < 5 * Light::kDetected) {
            const std::span next =
                std::span{m_sample}.subspan(sampled, std::min(kMinSampled, m_sample.size() - sampled));
            addSubapertures(m_optics, pixels.data(), next, &m_levels[sampled], m_statistics);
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
        const auto typical = levels.begin() + static_cast<std::ptrdiff_t>(3 * (sampled - 1) / 4);
        std::ranges::nth_element(levels, typical);
        const double starlight = *typical * static_cast<double>(m_optics.corners.size());
        return Light{.method = Light::Method::Spots,
                     .flux = frame.sum,
                     .starlight = starlight,
                     .snr = snr,
                     .corrupt = isImpossiblePixel(frame.peak, starlight)};
    }

private:
    const SpotStatistics::Totals& totals() const noexcept { return m_statistics.totals; }

    /// Of one subaperture, once its rows and columns have been taken out. It has as many diagonal pairs.
    double degreesOfFreedom() const noexcept { return std::pow(m_optics.pitch - 1, 2); }

    double snrOfSpots() const noexcept {
        return totals().voters == 0 || isPlateau() ? 0 : std::max(snrOfSmoothness(), snrOfStack());
    }

    /// Sky through a field stop is a plateau with a dark rim, where a spot is a peak. A faint one shows only in the
    /// sum of the subapertures.
    bool isPlateau() const noexcept {
        const auto [fall, rise] = std::ranges::minmax(m_statistics.profile);
        return totals().rises < 0.8 * totals().falls || (totals().rises < 1.2 * totals().falls && rise < -0.8 * fall);
    }

    /// Finds spots that span several pixels, wherever they lie.
    double snrOfSmoothness() const noexcept {
        const double pairs = totals().voters * degreesOfFreedom();
        const double ofNoise = pairs / static_cast<double>(m_area);
        return (totals().diagonals - ofNoise) / std::sqrt(pairs);
    }

    /// Finds spots of any size that lie alike in their subapertures, by an analysis of variance.
    double snrOfStack() const noexcept {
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

    SpotOptics m_optics;
    std::size_t m_area;
    std::vector<std::size_t> m_sample;
    /// For the frame in hand: the light in each sampled subaperture.
    std::vector<float> m_levels;
    SpotStatistics m_statistics;
};

} // namespace

std::unique_ptr<Photometer> makeSpotPhotometer(SpotOptics optics) {
    return std::make_unique<SpotPhotometer>(std::move(optics));
}

} // namespace kiloloop
