#include "sensor/centroids/spot_statistics.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sensor/centroids/spot_statistics.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kiloloop::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, WindowGroup::kSize>;
using Vector = hn::Vec<Tag>;

/// A vector's worth of a group, with one subaperture in each lane.
struct Windows {
    Vector operator[](std::size_t pixel) const { return hn::LoadU(Tag{}, values + pixel * WindowGroup::kSize); }
    void set(std::size_t pixel, Vector value) const { hn::StoreU(value, Tag{}, values + pixel * WindowGroup::kSize); }
    std::size_t area() const { return pitch * pitch; }

    float* values;
    std::size_t pitch;
};

float total(Vector lanes) {
    return hn::GetLane(hn::SumOfLanes(Tag{}, lanes));
}

/// The lower median, by halving a range whose ends are always pixels. Unlike sorting, that has no branch in a lane.
Vector medianOf(Windows windows) {
    const Tag tag;
    const Vector one = hn::Set(tag, 1);
    const Vector half = hn::Set(tag, 0.5F);
    Vector low = hn::Set(tag, HUGE_VALF);
    Vector high = hn::Neg(low);
    Vector count = hn::Zero(tag);
    for (std::size_t i = 0; i < windows.area(); ++i) {
        const Vector value = windows[i];
        low = hn::IfThenElse(hn::Lt(value, low), value, low);
        high = hn::IfThenElse(hn::Gt(value, high), value, high);
        count = hn::Add(count, hn::IfThenElseZero(hn::Eq(value, value), one));
    }
    while (!hn::AllFalse(tag, hn::Lt(low, high))) {
        // Spots leave the median near the low end.
        const Vector guess = hn::MulAdd(hn::Sub(high, low), hn::Set(tag, 0.25F), low);
        const Vector pivot = hn::IfThenElse(hn::Lt(guess, high), guess, low);
        Vector atMost = hn::Zero(tag);
        Vector under = low;
        Vector over = high;
        for (std::size_t i = 0; i < windows.area(); ++i) {
            const Vector value = windows[i];
            const auto isUnder = hn::Le(value, pivot);
            atMost = hn::Add(atMost, hn::IfThenElseZero(isUnder, one));
            under = hn::Max(under, hn::IfThenElse(isUnder, value, low));
            over = hn::Min(over, hn::IfThenElse(hn::Gt(value, pivot), value, high));
        }
        const auto enough = hn::Ge(atMost, hn::Mul(count, half));
        high = hn::IfThenElse(enough, under, high);
        low = hn::IfThenElse(enough, low, over);
    }
    return low;
}

/// Leaves each pixel as its height above the median, or 0 if it is masked. Returns the light above the background.
Vector subtractMedian(Windows windows, float threshold, SpotStatistics::Totals& totals) {
    const Vector zero = hn::Zero(Tag{});
    const Vector median = medianOf(windows);
    const Vector background = windows.pitch < kMinPitchForSpots ? hn::Set(Tag{}, threshold) : median;
    Vector above = zero;
    Vector sum = zero;
    Vector negativeSquares = zero;
    for (std::size_t i = 0; i < windows.area(); ++i) {
        const auto used = hn::Eq(windows[i], windows[i]);
        const Vector value = hn::IfThenElseZero(used, windows[i]);
        above = hn::Add(above, hn::IfThenElseZero(hn::Gt(windows[i], background), hn::Sub(value, background)));
        sum = hn::Add(sum, value);
        negativeSquares = hn::MulAdd(hn::Min(value, zero), hn::Min(value, zero), negativeSquares);
        windows.set(i, hn::IfThenElseZero(used, hn::Sub(value, median)));
    }
    totals.sum += total(sum);
    totals.negativeSquares += total(negativeSquares);
    return above;
}

void subtractLineMeans(Windows windows, std::size_t along, std::size_t across) {
    for (std::size_t line = 0; line < windows.pitch; ++line) {
        const std::size_t first = line * across;
        Vector sum = hn::Zero(Tag{});
        for (std::size_t i = 0; i < windows.pitch; ++i) sum = hn::Add(sum, windows[first + i * along]);
        const Vector mean = hn::Div(sum, hn::Set(Tag{}, static_cast<float>(windows.pitch)));
        for (std::size_t i = 0; i < windows.pitch; ++i)
            windows.set(first + i * along, hn::Sub(windows[first + i * along], mean));
    }
}

void vote(Windows windows, SpotStatistics& statistics) {
    const Tag tag;
    const std::size_t pitch = windows.pitch;
    Vector lowest = hn::Zero(tag);
    Vector highest = lowest;
    for (std::size_t i = 0; i < windows.area(); ++i) {
        lowest = hn::Min(lowest, windows[i]);
        highest = hn::Max(highest, windows[i]);
    }
    const Vector perRange = hn::Div(hn::Set(tag, 1), hn::Sub(highest, lowest));
    const auto varies = hn::And(hn::Gt(perRange, hn::Zero(tag)), hn::Lt(perRange, hn::Set(tag, HUGE_VALF)));
    for (std::size_t i = 0; i < windows.area(); ++i) {
        windows.set(i, hn::IfThenElseZero(varies, hn::Mul(windows[i], perRange)));
        statistics.profile[i] += total(windows[i]);
    }
    subtractLineMeans(windows, 1, pitch);
    subtractLineMeans(windows, pitch, 1);

    Vector squares = hn::Zero(tag);
    for (std::size_t i = 0; i < windows.area(); ++i) squares = hn::MulAdd(windows[i], windows[i], squares);
    const auto votes = hn::Gt(squares, hn::Set(tag, 1e-9F)); // Less is only rounding.
    const Vector degrees = hn::Set(tag, static_cast<float>((pitch - 1) * (pitch - 1)));
    const Vector scale = hn::IfThenElseZero(votes, hn::Sqrt(hn::Div(degrees, squares)));
    for (std::size_t i = 0; i < windows.area(); ++i) statistics.stack[i] += total(hn::Mul(scale, windows[i]));
    Vector diagonals = hn::Zero(tag);
    for (std::size_t y = 1; y < pitch; ++y) {
        for (std::size_t i = y * pitch + 1; i < (y + 1) * pitch; ++i)
            diagonals = hn::MulAdd(windows[i], windows[i - pitch - 1], diagonals);
    }
    SpotStatistics::Totals& totals = statistics.totals;
    totals.voters += static_cast<double>(hn::CountTrue(tag, votes));
    totals.rises += total(hn::IfThenElseZero(votes, hn::Mul(highest, perRange)));
    totals.falls -= total(hn::IfThenElseZero(votes, hn::Mul(lowest, perRange)));
    totals.diagonals += total(hn::Mul(hn::Mul(scale, scale), diagonals));
}

void addSubapertures(WindowGroup group, float threshold, float* levels, SpotStatistics& statistics) {
    float above[WindowGroup::kSize];
    for (std::size_t first = 0; first < group.count; first += hn::Lanes(Tag{})) {
        const Windows windows{group.values + first, group.pitch};
        hn::StoreU(subtractMedian(windows, threshold, statistics.totals), Tag{}, above + first);
        vote(windows, statistics);
    }
    std::copy_n(above, group.count, levels);
}

} // namespace kiloloop::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kiloloop {

HWY_EXPORT(addSubapertures);

void addSubapertures(WindowGroup group, float threshold, float* levels, SpotStatistics& statistics) noexcept {
    HWY_DYNAMIC_DISPATCH(addSubapertures)(group, threshold, levels, statistics);
}

} // namespace kiloloop
#endif
