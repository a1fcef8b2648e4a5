#pragma once

#include "mvm/reconstructor.h"

/// The host's centroids, built for each instruction set. Each kernel may read and write `kVectorOverread` past its
/// count.
namespace kiloloop {

/// Adds the pixels to the totals' light and peak. It reads nothing past their end.
void addToTotals(std::span<const float> pixels, SpotTotals& totals) noexcept;

/// For each column of pixels under one row of lenslets, the light above the threshold and its moment in y.
struct ColumnSums {
    float* light;
    float* momentY;
};

/// `centreY` is counted from the first of the lines.
void sumColumns(const float* pixels, std::size_t width, int lines, float centreY, float threshold,
                ColumnSums sums) noexcept;

/// The subapertures of one row of lenslets, and their results.
struct WindowRow {
    std::size_t count;
    const std::int32_t* firstColumn;
    const float* centreX;
    /// A centroid means nothing where its light is 0.
    float* light;
    float* x;
    float* y;
};

void sumWindows(ColumnSums sums, int window, const WindowRow& row) noexcept;

} // namespace kiloloop
