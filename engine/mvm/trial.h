#pragma once

#include "mvm/matrix_reconstructor.h"

namespace kiloloop {

/// How long a backend took over a frame.
struct TrialTimes {
    /// Whether three frames in four were quicker than three in four of the other's. Less than that may be noise.
    [[nodiscard]] bool clearlyBeats(const TrialTimes& other) const { return upperQuartile < other.lowerQuartile; }

    Duration lowerQuartile{};
    Duration median{};
    Duration upperQuartile{};
};

/// Times a few frames of whatever the source holds, on that share of the coefficients. They come as they do in a loop:
/// apart, and with the core's caches given to other work in between.
TrialTimes runTrial(const MvmSpec& spec, const MemberFactory& make, const std::shared_ptr<Backend>& backend,
                    double share = 1);

} // namespace kiloloop
