#pragma once

#include <span>
#include <vector>

namespace kiloloop {

/// Welch's estimate of the one-sided power density, from segments of `length` samples that overlap by half. Element k
/// is at k / length cycles a frame, and the elements' mean over 2 is the variance. Empty where there are too few
/// samples.
std::vector<double> powerSpectrum(std::span<const float> samples, std::size_t length);

struct ServoModel {
    double gain = 0;
    double leak = 0;
    /// From a frame to the first one that shows its command.
    double delayFrames = 1;

    /// The factor by which closing the loop changes the residual's power at that frequency.
    double rejection(double cyclesPerFrame) const;
};

} // namespace kiloloop
