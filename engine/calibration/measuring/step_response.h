#pragma once

#include <optional>
#include <span>
#include <vector>

namespace kiloloop {

/// A mean, and its standard error.
struct Estimate {
    /// Of those values that are not NaN. The error is infinite with fewer than three.
    static Estimate of(std::span<const double> values);

    double mean = 0;
    double error = 0;
};

/// One step of the mirror as the sensor saw it. Element j is how far the frame j + 1 after the step had moved, in any
/// unit, and NaN for a frame that was missed.
using StepTrial = std::vector<double>;

/// All times are in frames, counted from the frame after which the step was made.
struct StepResponse {
    /// Nothing unless the trials show a level that the sensor reaches, and keeps for as long again.
    static std::optional<StepResponse> fit(std::span<const StepTrial> trials);

    /// The last frames of the longest trials.
    static Estimate endOf(std::span<const StepTrial> trials);

    /// The mean age at which a command shows: sum(j h[j]) / sum(h[j]) for the impulse response h.
    double delay = 0;
    double delayError = 0;
    /// The first frame from which it stays within 5% of its level, and the same for 1%.
    unsigned settling = 0;
    unsigned fullSettling = 0;
    /// From frame 1 on, with 1 for the level. Further trials need be no longer than this.
    std::vector<double> curve;
};

} // namespace kiloloop
