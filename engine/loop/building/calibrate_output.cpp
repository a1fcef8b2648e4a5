#include "loop/building/calibrate_output.h"
#include "core/error.h"
#include "core/text.h"
#include "image/stack.h"
#include "loop/building/image_checks.h"

namespace kiloloop {
namespace {

/// An image gives plus or minus each value, and a stack of two gives the low ends and then the high ends.
Stroke strokeOf(const LoopSettings& settings, const Shape& shape) {
    const Image* image = settings.image(Role::Stroke);
    if (image == nullptr) return settings.stroke.value_or(Bounds{});
    const std::optional<Stack> ends = Stack::ofCount(image->shape, 2);
    const bool bothEnds = !image->shape.fits(shape) && ends && ends->image.fits(shape);
    const std::span<const float> values =
        checkedImage(settings, Role::Stroke, bothEnds ? image->shape : shape, "the output");
    std::vector<Bounds> cells(shape.elements());
    for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i] = bothEnds ? Bounds{values[i], values[cells.size() + i]} : Bounds{-values[i], values[i]};
        if (cells[i].low <= cells[i].high) continue;
        throw SetupError{
            fmt::format("{} gives element {} the range {:g} to {:g}.", settings.describe(Role::Stroke), i, cells[i].low,
                        cells[i].high),
            "Give one image of values that are not negative, or a stack of two: the low ends, then the high."};
    }
    return Stroke{std::move(cells)};
}

} // namespace

OutputCalibration calibrateOutput(const LoopSettings& settings, const Shape& shape) {
    checkedImage(settings, Role::Offset, shape, "the output");
    DriveLimits limits{strokeOf(settings, shape)};
    const Stages stages = settings.wiring.stages();
    limits.maxStep =
        static_cast<float>(settings.maxStep.value_or(stages.controller ? limits.defaultMaxStep() : HUGE_VAL));
    return {.shape = shape,
            .limits = limits,
            .offset = settings.offset ? std::make_shared<const Image>(shape, static_cast<float>(*settings.offset))
                                      : settings[Role::Offset].image,
            .offsetStream = settings.followsOffset() ? settings[Role::Offset].where : "",
            .isMirror = stages.controller || stages.sumsChannels(),
            .interlocks = settings.interlocks};
}

} // namespace kiloloop
