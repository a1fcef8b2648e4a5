#include "sensor/centroids/centroid_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sensor/centroids/centroid_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kiloloop::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void sumColumns(const float* pixels, std::size_t width, int lines, float centreY, float threshold, ColumnSums sums) {
    const hn::ScalableTag<float> tag;
    const auto floor = hn::Set(tag, threshold);
    const auto zero = hn::Zero(tag);
    for (std::size_t x = 0; x < width; x += hn::Lanes(tag)) {
        auto light = zero;
        auto moment = zero;
        auto fromCentre = hn::Set(tag, -centreY);
        const float* pixel = pixels + x;
        for (int line = 0; line < lines; ++line, pixel += width) {
            // As in `Moments::ofPixel`, a value that is not finite must reach the result.
            const auto value = hn::LoadU(tag, pixel);
            const auto above = hn::IfThenElse(hn::Le(value, floor), hn::Mul(value, zero), hn::Sub(value, floor));
            light = hn::Add(light, above);
            moment = hn::MulAdd(above, fromCentre, moment);
            fromCentre = hn::Add(fromCentre, hn::Set(tag, 1));
        }
        hn::StoreU(light, tag, sums.light + x);
        hn::StoreU(moment, tag, sums.momentY + x);
    }
}

void sumWindows(ColumnSums sums, int window, const WindowRow& row) {
    const hn::ScalableTag<float> tag;
    const hn::RebindToSigned<decltype(tag)> indexTag;
    for (std::size_t i = 0; i < row.count; i += hn::Lanes(tag)) {
        const auto first = hn::LoadU(indexTag, row.firstColumn + i);
        auto fromCentre = hn::Neg(hn::LoadU(tag, row.centreX + i));
        auto light = hn::Zero(tag);
        auto x = light;
        auto y = light;
        for (int column = 0; column < window; ++column) {
            const auto ofColumn = hn::GatherIndex(tag, sums.light + column, first);
            light = hn::Add(light, ofColumn);
            x = hn::MulAdd(ofColumn, fromCentre, x);
            y = hn::Add(y, hn::GatherIndex(tag, sums.momentY + column, first));
            fromCentre = hn::Add(fromCentre, hn::Set(tag, 1));
        }
        hn::StoreU(light, tag, row.light + i);
        hn::StoreU(hn::Div(x, light), tag, row.x + i);
        hn::StoreU(hn::Div(y, light), tag, row.y + i);
    }
}

} // namespace kiloloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kiloloop {

HWY_EXPORT(sumColumns);
HWY_EXPORT(sumWindows);

void sumColumns(const float* pixels, std::size_t width, int lines, float centreY, float threshold,
                ColumnSums sums) noexcept {
    HWY_DYNAMIC_DISPATCH(sumColumns)(pixels, width, lines, centreY, threshold, sums);
}

void sumWindows(ColumnSums sums, int window, const WindowRow& row) noexcept {
    HWY_DYNAMIC_DISPATCH(sumWindows)(sums, window, row);
}

} // namespace kiloloop
#endif
