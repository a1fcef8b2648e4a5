#include "calibration/bases/karhunen_loeve.h"
#include <cmath>
#include <numeric>

namespace kiloloop {

Dense<double> kolmogorovCovariance(std::span<const GridPoint> points) {
    // A round pupil has pairs of modes of equal strength. This makes x a little stronger, so that tip comes before
    // tilt.
    constexpr double kStretch = 1.002;
    Dense<double> byOffset(std::ranges::max(points, {}, &GridPoint::y).y + 1,
                           std::ranges::max(points, {}, &GridPoint::x).x + 1);
    for (std::size_t y = 0; y < byOffset.rows; ++y) {
        for (std::size_t x = 0; x < byOffset.columns; ++x)
            byOffset[y][x] = -std::pow(std::hypot(kStretch * static_cast<double>(x), y), 5.0 / 3);
    }
    const auto count = static_cast<double>(points.size());
    Dense<double> covariance{points.size(), points.size()};
    std::vector<double> means;
    for (std::size_t i = 0; i < points.size(); ++i) {
        std::ranges::transform(points, covariance[i].begin(), [&](GridPoint other) {
            return byOffset[std::abs(other.y - points[i].y)][std::abs(other.x - points[i].x)];
        });
        means.push_back(std::reduce(covariance[i].begin(), covariance[i].end()) / count);
    }
    const double mean = std::reduce(means.begin(), means.end()) / count;
    for (std::size_t i = 0; i < points.size(); ++i) {
        for (std::size_t j = 0; j < points.size(); ++j) covariance[i][j] += mean - means[i] - means[j];
    }
    return covariance;
}

Dense<double> karhunenLoeveRotation(const Dense<double>& shapes, std::span<const GridPoint> points,
                                    LinearAlgebra& algebra) {
    using enum LinearAlgebra::Second;
    Dense<double> rotation =
        algebra
            .eigen(algebra.multiply(algebra.multiply(shapes, kolmogorovCovariance(points), AsItIs), shapes, Transposed))
            .vectors;

    // The signs are arbitrary. These make tip and tilt rise with x and y, and are the same on every device.
    Dense<double> slope{1, points.size()};
    std::ranges::transform(points, slope[0].begin(),
                           [](GridPoint at) { return std::exp(0.011 * at.x + 0.007 * at.y); });
    const double mean = std::reduce(slope.values.begin(), slope.values.end()) / static_cast<double>(points.size());
    for (double& value : slope.values) value -= mean;
    const Dense<double> rise = algebra.multiply(algebra.multiply(slope, shapes, Transposed), rotation, Transposed);
    for (std::size_t mode = 0; mode < rotation.rows; ++mode) rotation.scaleRow(mode, std::copysign(1, rise[0][mode]));
    return rotation;
}

} // namespace kiloloop
