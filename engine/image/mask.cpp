#include "image/mask.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <cmath>

namespace kiloloop {

Image maskWeights(Image mask, std::string_view name) {
    if (std::ranges::none_of(mask.values, [](float value) { return value < 0; })) return mask;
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
