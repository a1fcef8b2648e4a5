#include "calibration/bases/analytic_modes.h"
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>

namespace kiloloop {

namespace {

struct Extent {
    explicit Extent(std::span<const GridPoint> points) {
        const auto [left, right] = std::ranges::minmax(points, {}, &GridPoint::x);
        const auto [bottom, top] = std::ranges::minmax(points, {}, &GridPoint::y);
        width = right.x - left.x + 1;
        height = top.y - bottom.y + 1;
        for (const GridPoint point : points)
            fromMiddle.emplace_back(point.x - (left.x + right.x) / 2.0, point.y - (bottom.y + top.y) / 2.0);
    }

    int width = 0;
    int height = 0;
    std::vector<std::complex<double>> fromMiddle;
};

/// By the recurrence of Jacobi's polynomials, since the explicit sum loses every digit at high orders.
double zernikeRadial(int order, int azimuthal, double radius) {
    const double m = azimuthal;
    const double x = 2 * radius * radius - 1;
    double before = 0;
    double value = 1;
    for (int k = 1; 2 * k <= order - azimuthal; ++k) {
        const double s = 2 * k + m;
        const double next =
            k == 1 ? (s * x - m) / 2
                   : ((s - 1) * (s * (s - 2) * x - m * m) * value - 2 * (k - 1) * (k + m - 1) * s * before) /
                         (2 * k * (k + m) * (s - 2));
        before = std::exchange(value, next);
    }
    return value * std::pow(radius, m);
}

} // namespace

ModeSeries zernikeSeries(std::span<const GridPoint> points) {
    const Extent extent{points};
    const double radius = std::abs(std::ranges::max(extent.fromMiddle, {}, [](auto at) { return std::abs(at); }));
    // Past this order, the points cannot tell a polynomial from the lower ones.
    const int lastOrder = extent.width + extent.height;
    return [=, order = 1, place = 0](std::span<double> values) mutable {
        if (order > lastOrder) return false;
        // Within an order the azimuthal number rises, each with its cosine and then, unless it is 0, its sine.
        const int azimuthal = place + (place + order) % 2;
        const bool sine = azimuthal == place && azimuthal != 0;
        std::ranges::transform(extent.fromMiddle, values.begin(), [&](std::complex<double> at) {
            const double angle = azimuthal * std::arg(at);
            return zernikeRadial(order, azimuthal, std::abs(at) / radius) * (sine ? std::sin(angle) : std::cos(angle));
        });
        if (++place > order) std::tie(order, place) = std::pair{order + 1, 0};
        return true;
    };
}

ModeSeries fourierSeries(std::span<const GridPoint> points) {
    const Extent extent{points};
    std::vector<std::complex<double>> frequencies;
    for (int y = 0; y <= extent.height / 2; ++y) {
        for (int x = y == 0 ? 1 : -(extent.width - 1) / 2; x <= extent.width / 2; ++x)
            frequencies.emplace_back(static_cast<double>(x) / extent.width, static_cast<double>(y) / extent.height);
    }
    std::ranges::stable_sort(frequencies, {}, [](auto frequency) { return std::norm(frequency); });
    return [=, next = std::size_t{0}](std::span<double> values) mutable {
        if (next == 2 * frequencies.size()) return false;
        const std::complex<double> frequency = frequencies[next / 2];
        const bool sine = next++ % 2 == 1;
        std::ranges::transform(extent.fromMiddle, values.begin(), [&](std::complex<double> at) {
            const double angle = 2 * std::numbers::pi * (frequency.real() * at.real() + frequency.imag() * at.imag());
            return sine ? std::sin(angle) : std::cos(angle);
        });
        return true;
    };
}

} // namespace kiloloop
