#pragma once

#include "mvm/mvm_spec.h"

#include <algorithm>

namespace kiloloop {

/// A Shack-Hartmann sensor's subapertures on its camera.
struct SpotOptics {
    std::shared_ptr<const PixelTerms> pixels;
    std::size_t frameWidth = 0;
    std::size_t pitch = 0;
    /// The first pixel of each subaperture in use.
    std::vector<std::size_t> corners;
    float threshold = 0;
};

/// What the pixels of some subapertures add up to. Each is scaled to a variance of 1 and so has one vote, which keeps
/// hot pixels from deciding.
struct SpotStatistics {
    /// Room for a vector of subapertures, on any CPU.
    static constexpr std::size_t kMaxLanes = 32;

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

    explicit SpotStatistics(std::size_t area) : stack(area), profile(area), windows(area * kMaxLanes) {}

    void clear() noexcept {
        totals = {};
        std::ranges::fill(stack, 0);
        std::ranges::fill(profile, 0);
    }

    Totals totals;
    /// The sum of the subapertures, without what whole rows or columns have in common, since bias and sky come in
    /// bands and gradients.
    std::vector<float> stack;
    /// That sum with rows and columns left in, about each median.
    std::vector<float> profile;
    /// Working space.
    AlignedVector<float> windows;
};

/// A narrower subaperture has no pixels beside its spot.
inline constexpr std::size_t kMinPitchForSpots = 3;

/// Adds the subapertures that begin at `corners`, and gives each one's light above its own background in `levels`.
void addSubapertures(const SpotOptics& optics, const float* pixels, std::span<const std::size_t> corners, float* levels,
                     SpotStatistics& statistics) noexcept;

} // namespace kiloloop
