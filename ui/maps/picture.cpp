#include "ui/maps/picture.h"

#include "core/error.h"
#include "parallel/reduce.h"
#include "ui/models/qt_text.h"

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

/// One colour for each equal step of the range, with the scale in it.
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

void cutRegion(Picture& picture, const QRect& region) {
    picture.region = statisticsOf(picture, region);
    picture.cutX.clear();
    picture.cutY.clear();
    for (int x = region.left(); x <= region.right(); ++x)
        picture.cutX << statisticsOf(picture, {x, region.top(), 1, region.height()}).mean();
    for (int y = region.top(); y <= region.bottom(); ++y)
        picture.cutY << statisticsOf(picture, {region.left(), y, region.width(), 1}).mean();
}

} // namespace

Statistics Statistics::of(float value) {
    return std::isfinite(value) ? Statistics{value, value, value, double{value} * value, 1} : Statistics{};
}

Statistics Statistics::operator+(const Statistics& other) const {
    return {std::min(lowest, other.lowest), std::max(highest, other.highest), sum + other.sum, squares + other.squares,
            count + other.count};
}

void PictureSource::readSlice(const Stream& stream, int slice) {
    const StreamLayout& layout = stream.layout();
    const Shape plane = Shape{layout.shape[0], layout.shape[1]}.squeezed();
    const bool newestOfRing = layout.ring && slice < 0;
    m_picture.slices = static_cast<int>(layout.shape[2]);
    m_picture.ring = layout.ring;
    requireHostMemory(static_cast<double>(plane.elements() * (sizeof(float) + sizeOf(layout.type))), "A picture");
    RawImage frame{{plane[0], plane[1]}, layout.type};
    // A writer that is never out of the way must not leave the view empty, so in the end a torn frame is shown.
    for (int attempt = 0; attempt < 3; ++attempt) {
        const FramePlace newest =
            stream.newest().value_or(FramePlace{stream.count(), stream.header().cnt1 % layout.depth});
        const std::size_t index = newestOfRing ? newest.slice : std::clamp(slice, 0, m_picture.slices - 1);
        std::memcpy(frame.bytes.data(), stream.pixels(0) + index * frame.bytes.size(), frame.bytes.size());
        if (stream.intact(newest)) break;
    }
    m_picture.frame = std::make_shared<const Image>(frame.decoded());
    m_picture.pixels = std::make_shared<const RawImage>(std::move(frame));
}

bool PictureSource::refresh(const ViewRequest& request) {
    const bool otherStream = request.stream != m_request.stream || request.folder != m_request.folder;
    if (request.frozen && !otherStream && request.slice == m_request.slice && m_picture.frame) return false;
    const bool reopened = otherStream || !m_stream || m_stream->stale();
    try {
        if (reopened) m_stream.emplace(StreamFolder{request.folder}, request.stream, Stream::Access::Look);
        m_stream->requireUsable();
        const bool moved = std::exchange(m_count, m_stream->count()) != m_stream->count();
        if (moved || reopened) m_changedAt = Clock::now();
        if (!moved && !reopened && request.slice == m_request.slice) return false;
        readSlice(*m_stream, request.slice);
        m_picture.problem.clear();
        return true;
    } catch (const SetupError& problem) {
        m_stream.reset();
        return std::exchange(m_picture, {.problem = qt(problem.what())}).problem != qt(problem.what());
    }
}

std::optional<Picture> PictureSource::look(const ViewRequest& request) {
    const bool changed = refresh(request) || request != m_request;
    if (request.palette != m_request.palette || request.scale != m_request.scale || m_picture.colourBar.isNull())
        m_picture.colourBar = colourBar(request);
    m_request = request;
    const double secondsOld = std::floor(toSeconds(Clock::now() - m_changedAt));
    if (std::exchange(m_picture.secondsOld, secondsOld) == secondsOld && !changed) return {};
    if (!changed || !m_picture.frame) return m_picture;
    m_picture.shown = request.zoom.intersects(m_picture.whole()) ? request.zoom & m_picture.whole() : m_picture.whole();
    chooseRange(m_picture, request);
    if (!m_picture.isVector()) paint(m_picture);
    cutRegion(m_picture, request.region & m_picture.whole());
    return m_picture;
}

} // namespace kiloloop::ui
