#pragma once

#include "calibration/algebra/linear_algebra.h"
#include "image/shape.h"

namespace kiloloop {

/// A cell of a mirror, or a pixel of a pupil.
struct GridPoint {
    int x = 0;
    int y = 0;
};

/// Whether a shape has both an x and a y, and so shows where its cells lie.
bool hasGeometry(const Shape& shape);
std::vector<GridPoint> pointsOf(std::span<const std::size_t> cells, const Shape& shape);

/// The covariance of Kolmogorov turbulence between those points, without piston, in an arbitrary unit.
Dense<double> kolmogorovCovariance(std::span<const GridPoint> points);

/// For orthonormal `shapes` on those points: the rotation whose rows combine them into modes that turbulence excites
/// independently, the strongest first. Tip and tilt then lead, if the shapes can make them.
Dense<double> karhunenLoeveRotation(const Dense<double>& shapes, std::span<const GridPoint> points,
                                    LinearAlgebra& algebra);

} // namespace kiloloop
