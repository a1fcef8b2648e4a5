#include "calibration/masks.h"
#include "core/error.h"
#include "core/text.h"
#include "image/stack.h"
#include <cmath>
#include <numeric>

namespace kiloloop {

std::vector<std::size_t> placesInUse(const ImageSource& mask, std::string_view key, const Shape& shape) {
    if (mask.image && !mask.image->shape.fits(shape)) {
        throw SetupError{
            fmt::format("{} is {}, but it must be {}.", mask.describe(key), mask.image->shape.text(), shape.text()),
            layoutAdvice(mask.image->shape, shape)};
    }
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < shape.elements(); ++i) {
        const float value = mask.image ? mask.image->values[i] : 1;
        if (!std::isfinite(value))
            throw SetupError{fmt::format("{} has NaN or an infinity at element {}.", mask.describe(key), i)};
        if (value != 0) places.push_back(i);
    }

    return places;
}

std::vector<std::size_t> strongPlaces(std::span<const double> power, double share) {
    std::vector<double> sorted(power.begin(), power.end());
    std::ranges::sort(sorted);
    std::vector<double> sums(sorted.size());
    std::partial_sum(sorted.begin(), sorted.end(), sums.begin());
    // A few hot pixels may hold half of the sum by themselves.
    const std::size_t middle = std::min<std::size_t>(std::ranges::lower_bound(sums, sums.back() / 2) - sums.begin(),
                                                     sorted.size() - 1 - sorted.size() / 50);
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < power.size(); ++i) {
        if (power[i] > share * sorted[middle]) places.push_back(i);
    }
    return places;
}

Image maskOf(std::span<const std::size_t> places, const Shape& shape) {
    Image mask{shape};
    for (const std::size_t place : places) mask.values[place] = 1;
    return mask;
}

} // namespace kiloloop
