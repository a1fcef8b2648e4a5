#pragma once

#include "calibration/measuring/poking_bench.h"
#include "calibration/measuring/step_response.h"

namespace kiloloop {

/// One pattern, measured again and again before and after the others, to judge the bench by.
class Probe {
public:
    /// Measures it at the whole amplitude and at about a quarter. Throws if the sensor does not show it, or is
    /// saturated.
    Probe(PokingBench& bench, Signal pattern, PokingBench::Exposure exposure, const Progress& progress);

    /// The sums of squares of its response, and of the noise in one measurement of that, as `PokingBench::dot` weighs
    /// them.
    double signalPower() const { return m_signalPower; }
    double noisePower() const { return m_noisePower; }
    /// The response at the whole amplitude, as a share of that to small pokes. Nothing where noise hides it.
    std::optional<double> linearity() const { return m_linearity; }

    /// For a delay that was given and not measured: throws if the sensor shows more of the pattern when it is given
    /// longer.
    void requireSettled();
    /// Measures it again. Gives 1 less the relative change of its response beyond noise, and throws if that is large.
    double measureRepeatability();

private:
    PokingBench& m_bench;
    Signal m_pattern;
    PokingBench::Exposure m_exposure;
    std::vector<Signal> m_first;
    double m_signalPower = 0;
    double m_noisePower = 0;
    std::optional<double> m_linearity;
};

} // namespace kiloloop
