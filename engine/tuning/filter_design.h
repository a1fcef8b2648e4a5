#pragma once

#include "tuning/plant_estimator.h"

/// Each design is for one mode, from its open-loop values as the sensor would have measured them.
namespace kiloloop {

/// The highest gain of an integrator that is stable with the margins.
double highestSafeGain(const PlantEstimate& plant, double leak);

/// Of those up to `highestGain`, the one that would have left the least.
Filter bestIntegrator(std::span<const float> open, const PlantModel& plant, double leak, double highestGain);

/// Commands minus the prediction of the open-loop value for when the command will show. It is fitted by ridge
/// regression, with the least ridge that is stable with the margins and by itself, and whose first tap is at most
/// `highestGain`. Nothing if none is.
std::optional<Filter> bestPredictor(std::span<const float> open, const PlantEstimate& plant, double leak,
                                    double highestGain);

/// The mean square of the error that a filter would have left in the last `frames`, taking over from the real loop.
double replayedSquare(const Filter& filter, const PlantModel& plant, std::span<const float> open,
                      std::span<const float> error, std::span<const float> command, std::size_t frames);

} // namespace kiloloop
