#pragma once

#include "calibration/bases/karhunen_loeve.h"
#include <functional>

namespace kiloloop {

/// Fills in the next of a series of functions at some points, low orders first and without piston. False at its end.
using ModeSeries = std::function<bool(std::span<double>)>;

/// On the smallest circle about their middle that holds the points: tip, tilt, focus, the astigmatisms, and so on.
ModeSeries zernikeSeries(std::span<const GridPoint> points);
/// A cosine and a sine for each whole number of cycles across the points.
ModeSeries fourierSeries(std::span<const GridPoint> points);

} // namespace kiloloop
