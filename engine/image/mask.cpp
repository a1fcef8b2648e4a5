#include "image/mask.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <cmath>

namespace kiloloop {

namespace {

/// As an index map does that leaves nothing out. Nobody means that as weights, in an image of some size.
bool numbersEveryElement(std::span<const float> values) {
    constexpr std::size_t kMinElements = 9;
    std::vector<bool> seen(values.size());
    for (const float value : values) {
        if (value != std::round(value) || value < 0 || value >= static_cast<float>(seen.size())) return false;
        seen[static_cast<std::size_t>(value)] = true;
    }
    return values.size() >= kMinElements && std::ranges::count(seen, false) == 0;
}

} // namespace

Image maskWeights(Image mask, std::string_view name) {
    if (std::ranges::none_of(mask.values, [](float value) { return value < 0; }) && !numbersEveryElement(mask.values))
        return mask;
    for (float& value : mask.values) {
        if (!std::isfinite(value) || value != std::round(value)) {
            throw SetupError{fmt::format("{} has negative values, as an index map does, but also {}.", name, value),
                             "Give weights of 0 or more, or whole numbers with -1 for what is unused."};
        }
        value = value < 0 ? 0 : 1;
    }
    return mask;
}

} // namespace kiloloop
