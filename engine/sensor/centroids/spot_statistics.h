#pragma once

#include <algorithm>
#include <vector>

namespace kiloloop {

/// The calibrated pixels of a group of subapertures: the first pixel of each, then the second of each, and so on. Those
/// that are masked, and places to spare, hold NaN.
struct WindowGroup {
    /// At least a vector's length, on any CPU.
    static constexpr std::size_t kSize = 32;

    float* values;
    std::size_t pitch;
    /// How many of its places are in use.
    std::size_t count;
};

/// What the pixels of some subapertures add up to. Each is scaled to a variance of 1 and so has one vote, which keeps
/// hot pixels from deciding.
struct SpotStatistics {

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

    explicit SpotStatistics(std::size_t area) : stack(area), profile(area) {}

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
};

/// A narrower subaperture has no pixels beside its spot.
inline constexpr std::size_t kMinPitchForSpots = 3;

/// Adds a group, whose values it uses up, and gives each subaperture's light above its own background in `levels`.
void addSubapertures(WindowGroup group, float threshold, float* levels, SpotStatistics& statistics) noexcept;

} // namespace kiloloop
