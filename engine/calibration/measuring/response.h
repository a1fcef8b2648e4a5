#pragma once

#include "calibration/measuring/poking_bench.h"
#include "calibration/measuring/step_response.h"

namespace kiloloop {

struct ResponseOptions {
    /// One actuator at a time, rather than all of them in Hadamard patterns.
    bool zonal = false;
    /// To poke these instead of the actuators.
    ImageSource modes;
    /// Averaged for each push and each pull. Nothing for two, with as many pushes and pulls as the noise calls for.
    std::optional<unsigned> frames;
    /// With either of these, in frames, the delay is not measured.
    std::optional<double> delay;
    std::optional<unsigned> settling;
};

struct Response {
    /// One image of the sensor for each cell of the mirror, or each mode, for unit stroke. Its header has the delay.
    Image stack;
    /// Where the delay was measured.
    std::optional<StepResponse> step;
    PokingBench::Exposure exposure;
    /// How often each pattern was pushed and pulled.
    unsigned repeats = 1;
    double rateHz = 0;
    /// The rms of the response over that of its noise.
    double signalToNoise = 0;
    /// As `Probe` has them.
    std::optional<double> linearity;
    double repeatability = 0;
    /// Values of the sensor that showed only a large noise, and were set to 0.
    std::size_t noisyValues = 0;
    std::vector<std::string> warnings;
};

/// Finds the delay, and then pushes and pulls each pattern, so that what changes slowly cancels. Throws, saying what to
/// change, rather than give a response that is spoilt. The mirror is at rest afterwards.
Response measureResponse(PokingBench& bench, ResponseOptions options, const Progress& progress);

} // namespace kiloloop
