#pragma once

#include "tuning/frame_window.h"
#include <deque>

namespace kiloloop {

/// What is known of the plant, and so what a filter must be stable on.
struct PlantEstimate {
    /// Whether the filter is stable on every plant within `share` of the margins.
    [[nodiscard]] bool allows(const Filter& filter, double share = 1) const;

    PlantModel likeliest;
    PlantModel lowest;
    PlantModel highest;
};

/// Finds the optical gain and the true delay of some modes from how their errors answer the dither. A closed loop's own
/// signals cannot tell these, since its commands are made from those very errors.
class PlantEstimator {
public:
    explicit PlantEstimator(double givenDelay);

    void forget() { m_blocks.clear(); }
    /// Begins a block of frames, to which each mode's last `frames` are then added. `sign` is that of its gain.
    void beginBlock();
    void add(const FrameWindow::Mode& mode, std::size_t frames, float sign);

    /// From as few of the newest blocks as give it to a few per cent.
    PlantEstimate estimate() const;

private:
    /// Second differences, which leave out the slow turbulence, times the dither of so many frames before.
    struct Correlations {
        std::vector<double> ofError;
        std::vector<double> ofCommand;
        /// The variance that noise gives each of `ofError`.
        double variance = 0;
    };
    struct Fit {
        PlantModel plant;
        double gainError = 0;
        double delayError = 0;
    };

    Fit fit(const Correlations& sums) const;

    double m_givenDelay;
    /// The first frame after a dither that can show it. The commands' lags begin at -3.
    std::size_t m_firstLag;
    std::deque<Correlations> m_blocks;
};

} // namespace kiloloop
