#pragma once

#include "tuning/plant_estimator.h"

#include <functional>

namespace kiloloop {

/// What tuning has found, from the newest frames.
struct TuningFindings {
    /// The rms error of the plain integrator over that of the filters in force, both replayed.
    double improvement = 1;
    /// Means over the modes.
    PlantModel plant;
};

/// Learns each mode's filter from a closed loop's own frames. A new one is fitted to the older frames, and goes into
/// force only if it is stable with a margin and would have beaten the one that is there on the newer. For one thread.
class Tuner {
public:
    /// The newest quarter of these is kept from fitting, and judges what was fitted.
    static constexpr std::size_t kMinFramesToFit = 1500;

    explicit Tuner(std::shared_ptr<LearningLink> link);

    const LearningLink& link() const { return *m_link; }

    /// Takes the frames that are waiting. Call it often enough that the link's queue does not fill.
    void takeFrames();
    /// Whether enough have come for `learn`.
    [[nodiscard]] bool isDue() const;
    /// Publishes a new law. It ends early, publishing none, once `abandoned` says so.
    void learn(const std::function<bool()>& abandoned = {});

    /// Both are as for the integrator until something has been learned in this run.
    const std::vector<Filter>& filters() const { return m_filters; }
    const std::optional<TuningFindings>& findings() const { return m_findings; }

private:
    struct Squares {
        double ofIntegrator = 0;
        double inForce = 0;
    };

    void beginRun();
    Squares learnMode(std::size_t mode, const PlantEstimate& plant, double highestGain);
    float ditherFor(std::size_t mode, double opticalGain) const;

    std::shared_ptr<LearningLink> m_link;
    const LawCalibration& m_calibration;
    FrameWindow m_window;
    std::uint64_t m_run = 0;
    /// The optical gain differs between low orders and high, so each group of modes has its own.
    std::vector<PlantEstimator> m_estimators;
    std::vector<Filter> m_filters;
    std::optional<TuningFindings> m_findings;
};

} // namespace kiloloop
