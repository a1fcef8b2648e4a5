#include "calibration/readback.h"
#include "core/text.h"
#include <numeric>
#include <set>

namespace kiloloop {

namespace {

constexpr unsigned kMinReadbacks = 4;
constexpr unsigned kMaxReadbacks = 100;

double dotInDouble(std::span<const float> a, std::span<const float> b) {
    return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

std::span<const float> imageIn(const Image& stack, std::size_t index) {
    const std::size_t size = stack.values.size() / stack.shape.axes().back();
    return std::span{stack.values}.subspan(index * size, size);
}

Signal coefficientsOf(const Image& matrix, std::span<const float> signal) {
    Signal coefficients;
    for (std::size_t row = 0; row < matrix.shape.axes().back(); ++row)
        coefficients.push_back(static_cast<float>(dotInDouble(imageIn(matrix, row), signal)));
    return coefficients;
}

/// Nothing for a mode that the inverse mostly leaves alone.
std::optional<Readback> readBackMode(PokingBench& bench, const Response& response, const Inverse& inverse,
                                     std::size_t mode) {
    const std::span<const float> shape = imageIn(inverse.modes, mode);
    const Signal zeros(bench.sensor().shape().elements());
    Signal predicted = zeros;
    for (std::size_t cell = 0; cell < shape.size(); ++cell)
        addScaled(predicted, shape[cell], imageIn(response.stack, cell));
    Signal expected = coefficientsOf(inverse.matrix, predicted);
    if (expected[mode] < 0.5) return {};

    const double peak = largestMagnitude(shape);
    Signal pattern(shape.size());
    addScaled(pattern, 1 / peak, shape);
    Signal sum = zeros;
    std::vector<double> gains;
    while (gains.size() < kMinReadbacks || (gains.size() < kMaxReadbacks && Estimate::of(gains).error > 0.02)) {
        const Signal seen = bench.pushAndPull(pattern, response.exposure);
        gains.push_back(peak * dotInDouble(imageIn(inverse.matrix, mode), seen) / expected[mode]);
        addScaled(sum, peak, seen);
    }
    const double wanted = expected[mode];
    addScaled(expected, -1 / static_cast<double>(gains.size()), coefficientsOf(inverse.matrix, sum));
    expected[mode] = 0;
    return Readback{mode, Estimate::of(gains).mean,
                    std::sqrt(dotInDouble(expected, expected) / static_cast<double>(expected.size())) / wanted};
}

} // namespace

std::vector<Readback> readBack(PokingBench& bench, const Response& response, const Inverse& inverse,
                               const Progress& progress) {
    const std::size_t last = inverse.modes.shape.axes().back() - 1;
    const std::set<std::size_t> modes{
        0, std::min<std::size_t>(1, last), std::min<std::size_t>(2, last), last / 4, last / 2, 3 * last / 4};
    std::vector<Readback> results;
    for (const std::size_t mode : modes) {
        progress.report(static_cast<double>(results.size()) / static_cast<double>(modes.size()), "Reading modes back");
        if (const std::optional<Readback> result = readBackMode(bench, response, inverse, mode))
            results.push_back(*result);
    }
    bench.mirror().rest();
    if (results.empty())
        throw Error{"The matrix corrects none of the modes that were tried.",
                    "Lower --regularize, or give other modes."};
    const Readback worst = std::ranges::max(results, {}, [](const Readback& each) { return std::abs(each.gain - 1); });
    if (worst.gain > 0.5 && worst.gain < 1.6) return results;
    throw Error{
        fmt::format("The check failed: mode {} came back at {:.0f}% of what was poked.", worst.mode, 100 * worst.gain),
        worst.gain < 1 ? "The response is too noisy, or the bench has changed. Raise the amplitude, --frames or --cut."
                       : "The sensor was not linear while the response was measured. Lower the amplitude."};
}

} // namespace kiloloop
