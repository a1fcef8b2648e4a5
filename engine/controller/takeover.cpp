#include "controller/takeover.h"
#include "mvm/cpu/frame_kernels.h"

namespace kiloloop {

void Takeover::project(const Controller& controller) {
    const Basis& basis = controller.basis();
    coefficients.resize(basis.modeCount() + kVectorOverread);
    const std::span<float> modes = std::span{coefficients}.first(basis.modeCount());
    std::vector<float> movable = shape;
    if (!foreign) std::ranges::transform(shape, kept, movable.begin(), std::minus{});
    basis.project(movable, modes);
    if (foreign) {
        basis.expand(modes.data(), modalShape);
        std::ranges::transform(shape, modalShape, kept.begin(), std::minus{});
    }
    controller.clip(modes);
    basis.expand(modes.data(), modalShape);
    coefficients.resize(modes.size());
}

} // namespace kiloloop
