#include "sensor/centroids/centroid_kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sensor/centroids/centroid_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kiloloop::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void addToTotals(std::span<const float> pixels, SpotTotals& totals) {
    constexpr std::size_t kChunk = 4096; // Short enough for sums in float.
    const hn::ScalableTag<float> tag;
    const std::size_t step = 2 * hn::Lanes(tag);
    auto peak = hn::Set(tag, totals.peak);
    std::size_t i = 0;
    while (i + step <= pixels.size()) {
        auto sum = hn::Zero(tag);
        for (const std::size_t end = std::min(i + kChunk, pixels.size()); i + step <= end; i += step) {
            const auto first = hn::LoadU(tag, &pixels[i]);
            const auto second = hn::LoadU(tag, &pixels[i + step / 2]);
            sum = hn::Add(sum, hn::Add(first, second));
            peak = hn::Max(peak, hn::Max(hn::Abs(first), hn::Abs(second)));
        }
        totals.light += hn::GetLane(hn::SumOfLanes(tag, sum));
    }
    totals.peak = hn::GetLane(hn::MaxOfLanes(tag, peak));
    for (const float pixel : pixels.subspan(i)) {
        totals.light += pixel;
        totals.peak = std::max(totals.peak, std::abs(pixel));
    }
}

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

HWY_EXPORT(addToTotals);
HWY_EXPORT(sumColumns);
HWY_EXPORT(sumWindows);

void addToTotals(std::span<const float> pixels, SpotTotals& totals) noexcept {
    HWY_DYNAMIC_DISPATCH(addToTotals)(pixels, totals);
}

void sumColumns(const float* pixels, std::size_t width, int lines, float centreY, float threshold,
                ColumnSums sums) noexcept {
    HWY_DYNAMIC_DISPATCH(sumColumns)(pixels, width, lines, centreY, threshold, sums);
}

void sumWindows(ColumnSums sums, int window, const WindowRow& row) noexcept {
    HWY_DYNAMIC_DISPATCH(sumWindows)(sums, window, row);
}

} // namespace kiloloop
#endif
