#pragma once

#include "calibration/algebra/linear_algebra.h"
#include "calibration/geometry.h"

namespace kiloloop {

/// The covariance of Kolmogorov turbulence between those points, without piston, in an arbitrary unit.
Dense<double> kolmogorovCovariance(std::span<const GridPoint> points);

/// For orthonormal `shapes` on those points: the rotation whose rows combine them into modes that turbulence excites
/// independently, the strongest first. Tip and tilt then lead, if the shapes can make them.
Dense<double> karhunenLoeveRotation(const Dense<double>& shapes, std::span<const GridPoint> points,
                                    LinearAlgebra& algebra);

} // namespace kiloloop
