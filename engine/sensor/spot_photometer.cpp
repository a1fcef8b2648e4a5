#include "sensor/photometer.h"

#include "mvm/cpu/frame_kernels.h"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace kiloloop {
namespace {

/// The first number of subapertures shows bright spots, and the second those that are fainter than the noise.
constexpr std::size_t kMinSampled = 32;
constexpr std::size_t kMaxSampled = 128;
/// A narrower subaperture has no pixels beside its spot.
constexpr std::size_t kMinPitchForSpots = 3;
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

/// Each subaperture is scaled to a variance of 1 and so has one vote, which keeps hot pixels from deciding.
class SpotPhotometer final : public Photometer {
public:
    explicit SpotPhotometer(SpotOptics optics)
        : m_optics(std::move(optics)), m_area(m_optics.pitch * m_optics.pitch), m_sample(sampleOf(m_optics.corners)),
          m_levels(m_sample.size()), m_window(m_area), m_sorted(m_area), m_stack(m_area), m_profile(m_area) {}

    std::optional<Light> measure(std::span<const float> pixels) noexcept override {
        const PixelSums frame = sumPixels(pixels, m_optics.pixels->weight.data(), HUGE_VALF);
        if (std::isnan(frame.sum)) return {};
        m_totals = {};
        std::ranges::fill(m_stack, 0);
        std::ranges::fill(m_profile, 0);
        std::size_t sampled = 0;
        double snr = 0;
        while (sampled < m_sample.size() && snr < 5 * Light::kDetected) {
            for (const std::size_t end = std::min(sampled + kMinSampled, m_sample.size()); sampled < end; ++sampled)
                m_levels[sampled] = addSubaperture(pixels, m_sample[sampled]);
            snr = snrOfSpots();
        }
        if (m_optics.pitch < kMinPitchForSpots ||
            static_cast<double>(m_sample.size()) * degreesOfFreedom() < kMinDegreesForSpots) {
            const auto count = static_cast<double>(sampled * m_area);
            snr = std::max(snr, snrOfLevel(m_totals.sum / count, m_totals.negativeSquares / count));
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
    struct Totals {
        double sum = 0;
        double negativeSquares = 0;
        /// Subapertures that have any pattern, and for those, the sums of what follows.
        double voters = 0;
        /// Of each pixel times its diagonal neighbour.
        double diagonals = 0;
        /// From the median up to the brightest pixel, and down to the faintest.
        double rises = 0;
        double falls = 0;
    };

    /// Returns its light above its own background.
    double addSubaperture(std::span<const float> pixels, std::size_t corner) noexcept {
        const std::size_t pitch = m_optics.pitch;
        std::size_t used = 0;
        for (std::size_t y = 0; y < pitch; ++y) {
            for (std::size_t x = 0; x < pitch; ++x) {
                const std::size_t pixel = corner + y * m_optics.frameWidth + x;
                const bool masked = m_optics.pixels->weight[pixel] == 0;
                m_window[y * pitch + x] = masked ? NAN : pixels[pixel];
                if (!masked) m_sorted[used++] = pixels[pixel];
            }
        }
        if (used == 0) return 0;
        const std::span values = std::span{m_sorted}.first(used);
        const auto middle = values.begin() + static_cast<std::ptrdiff_t>((used - 1) / 2);
        std::ranges::nth_element(values, middle);
        const double background = pitch < kMinPitchForSpots ? m_optics.threshold : *middle;
        double above = 0;
        for (const double value : values) {
            above += std::max(value - background, 0.0);
            m_totals.sum += value;
            m_totals.negativeSquares += value * std::min(value, 0.0);
        }
        for (double& value : m_window) value = std::isnan(value) ? 0 : value - *middle;
        vote();
        return above;
    }

    /// What whole rows or columns have in common is taken out first, since bias and sky come in bands and gradients.
    void vote() noexcept {
        const std::size_t pitch = m_optics.pitch;
        const auto [lowest, highest] = std::ranges::minmax(m_window);
        if (highest == lowest) return;
        for (std::size_t i = 0; i < m_area; ++i) m_profile[i] += m_window[i] / (highest - lowest);
        for (const auto& [along, across] : {std::pair{std::size_t{1}, pitch}, {pitch, 1}}) {
            for (std::size_t line = 0; line < pitch; ++line) {
                double* first = &m_window[line * across];
                double sum = 0;
                for (std::size_t i = 0; i < pitch; ++i) sum += first[i * along];
                for (std::size_t i = 0; i < pitch; ++i) first[i * along] -= sum / static_cast<double>(pitch);
            }
        }
        const double squares = std::inner_product(m_window.begin(), m_window.end(), m_window.begin(), 0.0);
        if (!(squares > 1e-12 * std::pow(highest - lowest, 2)) || std::isinf(squares)) return;
        ++m_totals.voters;
        m_totals.rises += highest / (highest - lowest);
        m_totals.falls -= lowest / (highest - lowest);
        const double scale = std::sqrt(degreesOfFreedom() / squares);
        for (std::size_t i = 0; i < m_area; ++i) m_stack[i] += scale * m_window[i];
        double diagonals = 0;
        for (std::size_t y = 1; y < pitch; ++y) {
            for (std::size_t x = 1; x < pitch; ++x)
                diagonals += m_window[y * pitch + x] * m_window[(y - 1) * pitch + x - 1];
        }
        m_totals.diagonals += scale * scale * diagonals;
    }

    /// Of one subaperture, once its rows and columns have been taken out. It has as many diagonal pairs.
    double degreesOfFreedom() const noexcept { return std::pow(m_optics.pitch - 1, 2); }

    double snrOfSpots() const noexcept {
        return m_totals.voters == 0 || isPlateau() ? 0 : std::max(snrOfSmoothness(), snrOfStack());
    }

    /// Sky through a field stop is a plateau with a dark rim, where a spot is a peak. A faint one shows only in the
    /// sum of the subapertures.
    bool isPlateau() const noexcept {
        const auto [fall, rise] = std::ranges::minmax(m_profile);
        return m_totals.rises < 0.8 * m_totals.falls || (m_totals.rises < 1.2 * m_totals.falls && rise < -0.8 * fall);
    }

    /// Finds spots that span several pixels, wherever they lie.
    double snrOfSmoothness() const noexcept {
        const double pairs = m_totals.voters * degreesOfFreedom();
        const double ofNoise = pairs / static_cast<double>(m_area);
        return (m_totals.diagonals - ofNoise) / std::sqrt(pairs);
    }

    /// Finds spots of any size that lie alike in their subapertures, by an analysis of variance.
    double snrOfStack() const noexcept {
        if (m_totals.voters < 2) return 0;
        const double degrees = degreesOfFreedom();
        const double common =
            std::inner_product(m_stack.begin(), m_stack.end(), m_stack.begin(), 0.0) / (m_totals.voters * degrees);
        const double noise = std::max((m_totals.voters - common) / (m_totals.voters - 1), 1e-6);
        // From chi-squared to standard deviations (Wilson and Hilferty, 1931).
        const double variance = 2 / (9 * degrees);
        return (std::cbrt(common / noise) - 1 + variance) / std::sqrt(variance);
    }

    SpotOptics m_optics;
    std::size_t m_area;
    std::vector<std::size_t> m_sample;
    /// For the frame in hand: the light in each sampled subaperture, one subaperture's pixels in place and by size, and
    /// the sum of them all.
    std::vector<double> m_levels;
    std::vector<double> m_window;
    std::vector<double> m_sorted;
    std::vector<double> m_stack;
    /// That sum with rows and columns left in, about each median.
    std::vector<double> m_profile;
    Totals m_totals;
};

} // namespace

std::unique_ptr<Photometer> makeSpotPhotometer(SpotOptics optics) {
    return std::make_unique<SpotPhotometer>(std::move(optics));
}

} // namespace kiloloop
