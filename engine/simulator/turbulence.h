#pragma once

#include "parallel/executor.h"

namespace kiloloop {

/// Two layers of von Karman turbulence, frozen, blown across a square of samples in different directions.
/// Lengths are in samples and times in frames.
class Turbulence {
public:
    struct Model {
        double friedLength = 1;
        double outerScale = 1;
        double wind = 0;
    };

    explicit Turbulence(const Model& model);

    /// Radians, at the wavelength of the Fried length. `phase` has rows of `side` samples; the last may be short.
    void sample(parallel::Executor& executor, double frames, parallel::Index side, std::span<float> phase) const;

private:
    double m_wind;
    /// Periodic, so the wind never runs out of it.
    std::vector<float> m_screen;
};

} // namespace kiloloop
