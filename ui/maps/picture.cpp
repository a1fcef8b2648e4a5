#include "ui/maps/picture.h"

#include "parallel/reduce.h"

#include <algorithm>

namespace kiloloop::ui {
namespace {

using parallel::Index;

constexpr int kLevels = 1024;
constexpr int kMaxSide = 700;

/// Viridis and inferno are van der Walt and Smith's (CC0), at nine points.
std::vector<QRgb> stopsOf(Palette palette) {
    switch (palette) {
    case Palette::Viridis:
        return {0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725};
    case Palette::Inferno:
        return {0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4};
    case Palette::Grey: return {0x000000, 0xffffff};
    case Palette::Diverging: break;
    }
    return {0x1d4f9c, 0x6aa5d6, 0xf2f2f0, 0xe68d6a, 0xa81c28};
}

Statistics statisticsOf(const Picture& picture, const QRect& pixels) {
    if (pixels.isEmpty()) return {};
    const auto ofRow = [&](Index y) {
        const float* row = &picture.frame->values[y * picture.frame->shape[0]];
        return parallel::foldInOrder<Statistics>(
            {pixels.left(), pixels.right() + 1}, [=](Index x) { return Statistics::of(row[x]); }, parallel::Sum{});
    };
    return parallel::foldInOrder<Statistics>({pixels.top(), pixels.bottom() + 1}, ofRow, parallel::Sum{});
}

void chooseRange(Picture& picture, const ViewRequest& request) {
    const std::span<const float> values = picture.frame->values;
    const Statistics all = statisticsOf(picture, picture.whole());
    picture.notFinite = values.size() - all.count;
    std::tie(picture.low, picture.high) = all.count != 0 ? std::pair{all.lowest, all.highest} : std::pair{0.F, 0.F};
    std::vector<float> some;
    for (std::size_t i = 0; request.range == RangeMode::Percentile && i < values.size();
         i += (values.size() / 20000) | 1) {
        if (std::isfinite(values[i])) some.push_back(values[i]);
    }
    std::ranges::sort(some);
    if (!some.empty())
        std::tie(picture.low, picture.high) =
            std::pair{some[some.size() / 100], some[some.size() - 1 - some.size() / 100]};
    if (picture.isVector())
        std::tie(picture.low, picture.high) = std::pair{std::min(picture.low, 0.0), std::max(picture.high, 0.0)};
    if (request.palette == Palette::Diverging) picture.low = -(picture.high = std::max(-picture.low, picture.high));
    if (request.range == RangeMode::Stroke && picture.stroke)
        std::tie(picture.low, picture.high) = std::pair{picture.stroke->low, picture.stroke->high};
    if (request.range == RangeMode::Locked)
        std::tie(picture.low, picture.high) = std::pair{request.lockedLow, request.lockedHigh};
}

/// A bin is the mean of its pixels, so one NaN among them still shows.
void paint(Picture& picture) {
    const QRect& shown = picture.shown;
    const int bin = divideUp(std::max(shown.width(), shown.height()), kMaxSide);
    picture.colours = QImage{divideUp(shown.width(), bin), divideUp(shown.height(), bin), QImage::Format_RGB32};
    const auto* levels = reinterpret_cast<const QRgb*>(picture.colourBar.constBits());
    const double perValue = picture.high > picture.low ? (kLevels - 1) / (picture.high - picture.low) : 0;
    for (int row = 0; row < picture.colours.height(); ++row) {
        auto* line = reinterpret_cast<QRgb*>(picture.colours.scanLine(picture.colours.height() - 1 - row));
        for (int column = 0; column < picture.colours.width(); ++column) {
            const QRect pixels = QRect{shown.left() + column * bin, shown.top() + row * bin, bin, bin} & shown;
            double sum = 0;
            for (int y = pixels.top(); y <= pixels.bottom(); ++y) {
                for (int x = pixels.left(); x <= pixels.right(); ++x) sum += picture.at({x, y});
            }
            const double level =
                perValue == 0 ? 0.5 * kLevels : (sum / (pixels.width() * pixels.height()) - picture.low) * perValue;
            line[column] =
                std::isfinite(sum) ? levels[static_cast<int>(std::clamp(level, 0.0, kLevels - 1.0))] : kNanColour;
        }
    }
}

void measureRegion(Picture& picture, const QRect& region) {
    picture.region = statisticsOf(picture, region);
    picture.meanAtX.clear();
    picture.meanAtY.clear();
    for (int x = region.left(); x <= region.right(); ++x)
        picture.meanAtX << statisticsOf(picture, {x, region.top(), 1, region.height()}).mean();
    for (int y = region.top(); y <= region.bottom(); ++y)
        picture.meanAtY << statisticsOf(picture, {region.left(), y, region.width(), 1}).mean();
}

} // namespace

Statistics Statistics::of(float value) {
    return std::isfinite(value) ? Statistics{value, value, value, double{value} * value, 1} : Statistics{};
}

Statistics Statistics::operator+(const Statistics& other) const {
    return {std::min(lowest, other.lowest), std::max(highest, other.highest), sum + other.sum, squares + other.squares,
            count + other.count};
}

QImage colourBar(const ViewRequest& request) {
    const std::vector<QRgb> stops = stopsOf(request.palette);
    QImage bar{kLevels, 1, QImage::Format_RGB32};
    for (int level = 0; level < kLevels; ++level) {
        const double share = level / (kLevels - 1.0);
        const double scaled = request.scale == Scale::Linear       ? share
                              : request.scale == Scale::SquareRoot ? std::sqrt(share)
                                                                   : std::log10(1 + 999 * share) / 3;
        const double place = scaled * static_cast<double>(stops.size() - 1);
        const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
        const auto mix = [&](int (*channel)(QRgb)) {
            return static_cast<int>(
                std::lerp(channel(stops[below]), channel(stops[below + 1]), place - static_cast<double>(below)));
        };
        bar.setPixel(level, 0, qRgb(mix(qRed), mix(qGreen), mix(qBlue)));
    }
    return bar;
}

void render(Picture& picture, const ViewRequest& request) {
    picture.shown = request.zoom.intersects(picture.whole()) ? request.zoom & picture.whole() : picture.whole();
    chooseRange(picture, request);
    if (!picture.isVector()) paint(picture);
    measureRegion(picture, request.region & picture.whole());
}

} // namespace kiloloop::ui
