#include "loop/stack.h"

namespace kiloloop {

std::optional<Stack> Stack::ofImages(const Shape& matrix, const Shape& image) {
    const Shape squeezed = matrix.squeezed();
    for (const Shape& candidate : {squeezed.withoutSlowest(), squeezed}) {
        if (candidate.fits(image)) return Stack{candidate, matrix.elements() / candidate.elements()};
    }
    return {};
}

std::optional<Stack> Stack::ofCount(const Shape& matrix, std::size_t count) {
    for (const Shape& candidate : {matrix, matrix.squeezed()}) {
        if (candidate.rank() > 0 && candidate.axes().back() == count) return Stack{candidate.withoutSlowest(), count};
    }
    if (count == 1) return Stack{matrix, 1};
    return {};
}

Stack Stack::guess(const Shape& matrix) {
    const Shape shape = matrix.rank() > 3 ? matrix.squeezed() : matrix;
    if (shape.rank() < 2) return {shape, 1};
    return {shape.withoutSlowest(), shape.axes().back()};
}

bool looksTransposed(const Shape& matrix, std::size_t wantedElements, bool wantsImages) {
    const Shape shape = matrix.squeezed();
    if (shape.rank() < 2) return false;
    const std::size_t first = shape.axes().front();
    const std::size_t last = shape.axes().back();
    return wantsImages ? wantedElements == last || wantedElements == shape.elements() / first : wantedElements == first;
}

} // namespace kiloloop
