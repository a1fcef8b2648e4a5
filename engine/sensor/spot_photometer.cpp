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
constexpr std::size_t kMinPitchForSpots = 4;
constexpr std::size_t kMinPixelsForSpots = 512;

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
          m_levels(m_sample.size()), m_window(m_area), m_stack(m_area) {}

    std::optional<Light> measure(std::span<const float> pixels) noexcept override {
        const PixelSums frame = sumPixels(pixels, m_optics.pixels->weight.data(), HUGE_VALF);
        if (std::isnan(frame.sum)) return {};
        m_totals = {};
        std::ranges::fill(m_stack, 0);
        std::size_t sampled = 0;
        double snr = 0;
        while (sampled < m_sample.size() && snr < 5 * Light::kDetected) {
            for (const std::size_t end = std::min(sampled + kMinSampled, m_sample.size()); sampled < end; ++sampled)
                m_levels[sampled] = addSubaperture(pixels, m_sample[sampled]);
            snr = std::max(snrOfStack(), snrOfSmoothness());
        }
        if (m_optics.pitch < kMinPitchForSpots || m_sample.size() * m_area < kMinPixelsForSpots) {
            const auto count = static_cast<double>(sampled * m_area);
            snr = std::max(snr, snrOfLevel(m_totals.sum / count, m_totals.negativeSquares / count));
        }
        // The upper quartile, since subapertures beyond the pupil may be in use too.
        const std::span levels = std::span{m_levels}.first(sampled);
        const auto typical = levels.begin() + static_cast<std::ptrdiff_t>(3 * (sampled - 1) / 4);
        std::ranges::nth_element(levels, typical);
        return Light{.method = Light::Method::Spots,
                     .flux = frame.sum,
                     .starlight = *typical * static_cast<double>(m_optics.corners.size()),
                     .snr = snr};
    }

private:
    struct Totals {
        double sum = 0;
        double negativeSquares = 0;
        /// Of each pixel times its diagonal neighbour, which shares neither its row's bias nor its column's.
        double diagonals = 0;
        /// Subapertures whose pixels are not all alike.
        double voters = 0;
    };

    /// Returns its light above its own background.
    double addSubaperture(std::span<const float> pixels, std::size_t corner) noexcept {
        const std::size_t pitch = m_optics.pitch;
        double sum = 0;
        double used = 0;
        double aboveThreshold = 0;
        double lowest = HUGE_VAL;
        for (std::size_t y = 0; y < pitch; ++y) {
            for (std::size_t x = 0; x < pitch; ++x) {
                const std::size_t pixel = corner + y * m_optics.frameWidth + x;
                const double value = m_window[y * pitch + x] =
                    m_optics.pixels->weight[pixel] != 0 ? pixels[pixel] : NAN;
                if (std::isnan(value)) continue;
                sum += value;
                ++used;
                lowest = std::min(lowest, value);
                aboveThreshold += std::max(value - m_optics.threshold, 0.0);
                m_totals.negativeSquares += value * std::min(value, 0.0);
            }
        }
        if (used == 0) return 0;
        m_totals.sum += sum;
        vote(sum / used);
        return pitch < kMinPitchForSpots ? aboveThreshold : sum - used * lowest;
    }

    void vote(double mean) noexcept {
        double squares = 0;
        for (double& value : m_window) {
            value = std::isnan(value) ? 0 : value - mean;
            squares += value * value;
        }
        if (!(squares > 1e-12 * mean * mean) || std::isinf(squares)) return;
        ++m_totals.voters;
        const std::size_t pitch = m_optics.pitch;
        const double scale = std::sqrt(static_cast<double>(m_area - 1) / squares);
        for (std::size_t i = 0; i < m_area; ++i) m_stack[i] += scale * m_window[i];
        double diagonals = 0;
        for (std::size_t y = 1; y < pitch; ++y) {
            for (std::size_t x = 1; x < pitch; ++x)
                diagonals += m_window[y * pitch + x] * m_window[(y - 1) * pitch + x - 1];
        }
        m_totals.diagonals += scale * scale * diagonals;
    }

    /// Finds spots that span several pixels, wherever they lie.
    double snrOfSmoothness() const noexcept {
        const double pairs = m_totals.voters * std::pow(m_optics.pitch - 1, 2);
        // A gradient in the bias gives a little smoothness too.
        return m_totals.diagonals > 0.15 * pairs ? m_totals.diagonals / std::sqrt(pairs) : 0;
    }

    /// Finds spots of any size that lie alike in their subapertures, by an analysis of variance. What whole rows or
    /// columns have in common is left out, since a camera's bias has such patterns.
    double snrOfStack() const noexcept {
        if (m_totals.voters < 2) return 0;
        const std::size_t pitch = m_optics.pitch;
        const double common =
            std::inner_product(m_stack.begin(), m_stack.end(), m_stack.begin(), 0.0) / m_totals.voters;
        double ofLines = 0;
        for (std::size_t line = 0; line < pitch; ++line) {
            double row = 0;
            double column = 0;
            for (std::size_t i = 0; i < pitch; ++i) {
                row += m_stack[line * pitch + i];
                column += m_stack[i * pitch + line];
            }
            ofLines += (row * row + column * column) / (static_cast<double>(pitch) * m_totals.voters);
        }
        const auto freedom = static_cast<double>(m_area - 1);
        const double noise = std::max((m_totals.voters * freedom - common) / ((m_totals.voters - 1) * freedom), 1e-6);
        // From chi-squared to standard deviations (Wilson and Hilferty, 1931).
        const double degrees = std::pow(pitch - 1, 2);
        const double variance = 2 / (9 * degrees);
        return (std::cbrt((common - ofLines) / (degrees * noise)) - 1 + variance) / std::sqrt(variance);
    }

    SpotOptics m_optics;
    std::size_t m_area;
    std::vector<std::size_t> m_sample;
    /// For the frame in hand: the light in each sampled subaperture, one subaperture's pixels, and the sum of them all.
    std::vector<double> m_levels;
    std::vector<double> m_window;
    std::vector<double> m_stack;
    Totals m_totals;
};

} // namespace

std::unique_ptr<Photometer> makeSpotPhotometer(SpotOptics optics) {
    return std::make_unique<SpotPhotometer>(std::move(optics));
}

} // namespace kiloloop
