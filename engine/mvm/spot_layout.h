#pragma once

#include "math/centroid.h"

#include <cstdint>
#include <vector>

namespace kiloloop {

/// A Shack-Hartmann's subapertures in use, in the order in which their pixels come, for a device that finds centroids.
/// Such a device holds the matrix in that order too, with each subaperture's x and y side by side.
struct SpotLayout {
    std::size_t frameWidth = 0;
    int window = 0;
    float threshold = 0;
    std::vector<SpotTerms> spots;
    /// Two for each subaperture: the matrix's columns for its slopes.
    std::vector<std::uint32_t> columns;
    /// Where each band begins in `columns`, and then their end. A subaperture goes with the band that completes it.
    std::vector<int> bandStarts;
    /// The most columns that a band has.
    std::size_t widestBand = 0;
};

} // namespace kiloloop
