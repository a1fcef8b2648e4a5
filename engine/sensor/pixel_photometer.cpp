#include "sensor/photometer.h"

#include "mvm/cpu/frame_kernels.h"

#include <algorithm>
#include <numeric>

namespace kiloloop {
namespace {

/// With fewer, statistics tell nothing, and any positive sum counts as light.
constexpr double kMinPixels = 32;

double countUsed(std::span<const float> weights) {
    return static_cast<double>(std::ranges::count_if(weights, [](float weight) { return weight != 0; }));
}

/// 1 for each pixel that the reference shows to be unlit; empty if it has no such area.
AlignedVector<float> findBackground(const PixelOptics& optics) {
    std::vector<float> levels;
    for (std::size_t i = 0; i < optics.reference.size(); ++i) {
        if (optics.weights[i] != 0) levels.push_back(optics.reference[i]);
    }
    const auto used = static_cast<double>(levels.size());
    if (used < kMinPixels) return {};
    const auto quantile = [&](double share) {
        const auto place = levels.begin() + static_cast<std::ptrdiff_t>(share * used);
        std::ranges::nth_element(levels, place);
        return *place;
    };
    const float floor = quantile(0.02);
    const float unlit = floor + (quantile(0.98) - floor) / 10;

    AlignedVector<float> background(optics.reference.size());
    for (std::size_t i = 0; i < background.size(); ++i)
        background[i] = optics.weights[i] != 0 && optics.reference[i] < unlit ? 1 : 0;
    const PixelSums map = sumPixels(background, background.data(), HUGE_VALF);
    const PixelSums light = sumPixels(optics.reference, background.data(), HUGE_VALF);
    const double share = map.sum / used;
    const bool positive = light.sum > 0 && light.negativeSquares < light.squares / 100;
    const bool anArea = share >= 0.1 && map.neighbours / map.sum - share > 0.3 * (1 - share);
    // Dim patches inside a pupil are no background: turbulence fills them.
    const bool dark = !optics.darkSubtracted || light.selected / map.sum < 0.3 * light.sum / used;
    return positive && anArea && dark ? background : AlignedVector<float>{};
}

class PixelPhotometer final : public Photometer {
public:
    explicit PixelPhotometer(const PixelOptics& optics)
        : m_background(findBackground(optics)), m_used(countUsed(optics.weights)),
          m_unlit(std::reduce(m_background.begin(), m_background.end(), 0.0)) {
        m_background.resize(optics.weights.size());
        for (std::size_t i = 1; i < optics.weights.size(); ++i)
            m_usedPairs += optics.weights[i - 1] != 0 && optics.weights[i] != 0 ? 1 : 0;
        if (!optics.referenceInCounts || optics.reference.empty()) return;
        // One of both signs, such as slopes, is no picture of light.
        const PixelSums sums = sumPixels(optics.reference, m_background.data(), HUGE_VALF);
        if (sums.negativeSquares < sums.squares / 100) m_expected = lightOf(sums).starlight;
    }

    std::optional<Light> measure(std::span<const float> pixels) noexcept override {
        const PixelSums sums = sumPixels(pixels, m_background.data(), HUGE_VALF);
        if (std::isnan(sums.sum)) return {};
        const Light light = lightOf(sums);
        const double peakShare = std::isfinite(sums.squares) ? std::pow(sums.peak, 2) / sums.squares : 1;
        const bool onePixel = peakShare > 0.9;
        const bool doubtful = peakShare > 0.05 && light.snr < 5 * Light::kDetected;
        if (m_used < kMinPixels || !(onePixel || doubtful)) return light;

        // A hot pixel or a cosmic ray must pass neither for the star nor for its loss.
        Light cleaned = lightOf(sumPixels(pixels, m_background.data(), sums.peak / 2));
        cleaned.corrupt = isImpossiblePixel(sums.peak, cleaned.flux);
        return onePixel || cleaned.snr > light.snr ? cleaned : light;
    }

private:
    Light lightOf(const PixelSums& sums) const noexcept {
        Light light{.flux = sums.sum, .starlight = sums.sum, .expected = m_expected};
        const double mean = sums.sum / m_used;
        // No less than rounding, so that a frame without noise gives no infinity.
        const auto variance = [&](double explained) {
            return std::max({(sums.squares - explained) / m_used, 1e-6 * sums.squares / m_used, 1e-300});
        };
        if (m_used < kMinPixels) {
            light.snr = sums.sum > 0 ? Light::kCertain : 0;
        } else if (m_unlit > 0) {
            const double lit = m_used - m_unlit;
            const double sky = sums.selected / m_unlit;
            const double star = (sums.sum - sums.selected) / lit;
            light.method = Light::Method::Aperture;
            light.starlight = (star - sky) * lit;
            light.snr =
                (star - sky) / std::sqrt(variance(m_unlit * sky * sky + lit * star * star) * (1 / lit + 1 / m_unlit));
        } else {
            // A faint star hardly raises the level, but its image is smooth where noise is not.
            const double spread = variance(m_used * mean * mean);
            const double smoothness = (sums.neighbours - m_usedPairs * mean * mean) / (m_used * spread);
            const double asImage =
                std::min(smoothness > 0.05 ? smoothness : 0, mean / std::sqrt(spread)) * std::sqrt(m_used);
            light.snr = std::max(snrOfLevel(mean, sums.negativeSquares / m_used), asImage);
        }
        return light;
    }

    AlignedVector<float> m_background;
    double m_used;
    double m_unlit;
    double m_usedPairs = 0;
    double m_expected = 0;
};

} // namespace

std::unique_ptr<Photometer> makePixelPhotometer(const PixelOptics& optics) {
    return std::make_unique<PixelPhotometer>(optics);
}

bool showsLitCamera(const PixelOptics& optics) {
    constexpr float kMinPeakCounts = 20; // More than any slope, in pixels.
    return optics.referenceInCounts && !findBackground(optics).empty() &&
           std::ranges::max(optics.reference) > kMinPeakCounts;
}

double snrOfLevel(double mean, double meanSquareOfNegatives) noexcept {
    if (!(mean > 0)) return 0;
    // Detection is where the level is about 0.7 of the noise, which a bias seldom drifts by.
    return std::min(Light::kDetected * mean * mean / (4 * meanSquareOfNegatives), Light::kCertain);
}

} // namespace kiloloop
