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

double correlation(std::span<const float> a, std::span<const float> b) {
    return extracted(a, exact(b))[0] / std::sqrt(extracted(a, exact(a))[0] * extracted(b, exact(b))[0]);
}

} // namespace kiloloop::test
