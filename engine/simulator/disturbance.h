#pragma once

#include "calibration/measuring/poked_mirror.h"
#include "core/progress.h"

namespace kiloloop {

/// What to play on a real mirror, as a daytime test of its loop.
struct Disturbance {
    /// Of the actuators, over time, in the mirror's units.
    double rms = 0;
    /// Frozen-flow turbulence, blown at this multiple of an actuator in 80 ms.
    std::optional<double> wind;
    /// A tone of tip. With both, each has half of the power. With neither, the wind is 1.
    std::optional<double> toneHz;
    double rateHz = 1000;
    Duration length = Duration::max();
};

/// Adds it to what the stream holds until its time is up or it is cancelled, and then takes it off again. The amplitude
/// of `limits` is set here, to the peak at which the disturbance is clipped.
void playDisturbance(const StreamFolder& folder, PokeLimits limits, Disturbance disturbance, const Progress& progress);

} // namespace kiloloop
