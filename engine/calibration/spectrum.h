#pragma once

#include <span>
#include <vector>

namespace kiloloop {

/// Welch's estimate of the one-sided power density, from segments of `length` samples that overlap by half. Element k
/// is at k / length cycles a frame, and the elements' mean over 2 is the variance. Empty where there are too few
/// samples.
std::vector<double> powerSpectrum(std::span<const float> samples, std::size_t length);

} // namespace kiloloop
