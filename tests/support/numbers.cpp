#include "support/numbers.h"

#include "core/random.h"

#include <cmath>
#include <numeric>

namespace kiloloop::test {

Values randomValues(std::size_t count, std::uint64_t seed, float spread, float middle) {
    Values values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = middle + spread * randomUniform(randomSequence(seed) + i);
    return values;
}

Values valuesOf(const Image& image) {
    return {image.values.begin(), image.values.end()};
}

Exact exact(std::span<const float> values) {
    return {values.begin(), values.end()};
}

Exact extracted(std::span<const float> stack, const Exact& frame) {
    Exact result(stack.size() / frame.size());
    for (std::size_t row = 0; row < result.size(); ++row) {
        result[row] = std::inner_product(frame.begin(), frame.end(), &stack[row * frame.size()], 0.0);
    }
    return result;
}

Exact expanded(std::span<const float> stack, const Exact& coefficients) {
    Exact result(stack.size() / coefficients.size());
    for (std::size_t i = 0; i < stack.size(); ++i)
        result[i % result.size()] += coefficients[i / result.size()] * stack[i];
    return result;
}

double relativeError(std::span<const float> got, const Exact& wanted) {
    if (got.size() != wanted.size()) return HUGE_VAL;
    double off = 0;
    for (std::size_t i = 0; i < got.size(); ++i) off += std::pow(got[i] - wanted[i], 2);
    const double error =
        off == 0 ? 0 : std::sqrt(off / std::inner_product(wanted.begin(), wanted.end(), wanted.begin(), 0.0));
    return std::isnan(error) ? HUGE_VAL : error;
}

Image roundMask(std::size_t side) {
    Image mask{{side, side}};
    const auto fromMiddle = [&](std::size_t at) { return static_cast<double>(at) - static_cast<double>(side - 1) / 2; };
    for (std::size_t i = 0; i < mask.values.size(); ++i)
        mask.values[i] =
            2 * std::hypot(fromMiddle(i % side), fromMiddle(i / side)) <= static_cast<double>(side) ? 1 : 0;
    return mask;
}

Values tipOn(const Image& mask) {
    Values tip;
    for (std::size_t i = 0; i < mask.values.size(); ++i)
        tip.push_back(mask.values[i] * static_cast<float>(i % mask.shape[0]));
    const float mean = std::reduce(tip.begin(), tip.end()) / std::reduce(mask.values.begin(), mask.values.end());
    for (std::size_t i = 0; i < tip.size(); ++i) tip[i] -= mask.values[i] * mean;
    return tip;
}

double correlation(std::span<const float> a, std::span<const float> b) {
    return extracted(a, exact(b))[0] / std::sqrt(extracted(a, exact(a))[0] * extracted(b, exact(b))[0]);
}

} // namespace kiloloop::test
