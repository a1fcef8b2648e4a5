#pragma once

#include "controller/law_calibration.h"
#include "core/progress.h"

namespace kiloloop {

/// What a sensor would have measured with its loop open: for each stretch without a gap, a row of modes for each frame.
struct OpenLoopValues {
    std::size_t frames() const;

    std::size_t modes = 0;
    std::vector<std::vector<float>> stretches;
};

struct ReplayResult {
    std::string controller;
    /// Over the later half of the frames, so that learning has had time: in all, and of each mode.
    double rms = 0;
    std::vector<double> modes;
};

/// Closes each controller on the values: none, the integrator, each mode's best gain with hindsight, and both kinds of
/// tuning.
std::vector<ReplayResult> replay(const OpenLoopValues& open, double delay, double gain, double leak,
                                 const Progress& progress);

} // namespace kiloloop
