#include "ui/maps/picture_source.h"

#include "core/error.h"
#include "loop/building/calibrate_output.h"
#include "stream/stream_images.h"
#include "ui/models/qt_text.h"

#include <bit>

namespace kiloloop::ui {
namespace {

QList<QPoint> pixelsWhere(const Image& frame, const auto& condition) {
    QList<QPoint> pixels;
    const auto width = static_cast<int>(frame.shape[0]);
    for (int i = 0; i < std::ssize(frame.values); ++i) {
        if (condition(i, frame.values[i])) pixels << QPoint{i % width, i / width};
    }
    return pixels;
}

/// A camera of 12 or 14 bits is full long before its stream's type is, so the sign of it is that several of the
/// brightest pixels have every bit set.
QList<QPoint> saturatedPixels(const Image& frame, PixelType type) {
    if (!isInteger(type) || sizeOf(type) > 4) return {};
    const float highest = std::ranges::max(frame.values);
    if (highest < 255) return {};
    const auto counts = static_cast<std::uint64_t>(highest);
    // Some cameras put their bits at the top of 16.
    const bool full = std::has_single_bit(counts + 1) || (sizeOf(type) == 2 && (counts == 0xFFF0 || counts == 0xFFFC));
    if (!full) return {};
    const QList<QPoint> pixels = pixelsWhere(frame, [=](int /*pixel*/, float value) { return value == highest; });
    return pixels.size() > 1 || std::cmp_equal(std::bit_width(counts), 8 * sizeOf(type)) ? pixels : QList<QPoint>{};
}

/// Nothing if there is none, or its image is for another mirror, as it is for a moment after a change.
std::optional<Stroke> strokeFor(const StrokeSetting& setting, const Shape& shape) {
    if (!setting.bounds && !setting.image) return {};
    LoopSettings settings;
    settings.stroke = setting.bounds;
    settings[Role::Stroke].image = setting.image;
    try {
        return calibrateOutput(settings, shape).limits.stroke;
    } catch (const SetupError&) {
        return {};
    }
}

std::shared_ptr<const Image> asPlane(const Image& image) {
    const Shape axes = image.shape.squeezed();
    const Shape plane{axes[0], axes[1]};
    return std::make_shared<const Image>(plane, std::span{image.values}.first(plane.elements()));
}

/// By its writer's clock, where that keeps one.
Duration ageOf(const Stream& stream) {
    const double written = stream.headerTimes().written.inSeconds();
    return written > 1e9 ? fromSeconds(std::max(Timestamp::now().inSeconds() - written, 0.0)) : Duration{};
}

} // namespace

void PictureSource::readSlice(const Stream& stream, int slice) {
    const StreamLayout& layout = stream.layout();
    const Shape plane = Shape{layout.shape[0], layout.shape[1]}.squeezed();
    const bool newestOfRing = layout.ring && slice < 0;
    m_picture.slices = static_cast<int>(layout.shape[2]);
    m_picture.ring = layout.ring;
    requireHostMemory(static_cast<double>(plane.elements() * (3 * sizeof(float) + sizeOf(layout.type))), "A picture");
    RawImage frame{{plane[0], plane[1]}, layout.type};
    // A writer that is never out of the way must not leave the view empty, so in the end a torn frame is shown.
    for (int attempt = 0; attempt < 3; ++attempt) {
        const FramePlace newest =
            stream.newest().value_or(FramePlace{stream.count(), stream.header().cnt1 % layout.depth});
        const std::size_t index = newestOfRing ? newest.slice : std::clamp(slice, 0, m_picture.slices - 1);
        std::memcpy(frame.bytes.data(), stream.pixels(0) + index * frame.bytes.size(), frame.bytes.size());
        if (stream.intact(newest)) break;
    }
    m_frame = std::make_shared<const Image>(frame.decoded());
    m_picture.pixels = std::make_shared<const RawImage>(std::move(frame));
}

bool PictureSource::refresh(const ViewRequest& request) {
    const bool otherStream =
        request.stream != m_request.stream || request.folder != m_request.folder || request.still != m_request.still;
    if (otherStream || request.slice != m_request.slice) m_mean.reset();
    if (request.still && otherStream) m_frame = asPlane(*request.still);
    if (request.still) return otherStream;
    if (request.frozen && !otherStream && request.slice == m_request.slice && m_frame) return false;
    const bool reopened = otherStream || !m_stream || m_stream->stale();
    try {
        if (reopened) m_stream.emplace(StreamFolder{request.folder}, request.stream, Stream::Access::Look);
        m_stream->requireUsable();
        const bool moved = std::exchange(m_count, m_stream->count()) != m_stream->count();
        if (moved || reopened)
            m_changedAt = Clock::now() - (reopened || m_request.frozen ? ageOf(*m_stream) : Duration{});
        if (!moved && !reopened && request.slice == m_request.slice) return false;
        readSlice(*m_stream, request.slice);
        m_picture.problem.clear();
        return true;
    } catch (const SetupError& problem) {
        m_stream.reset();
        m_frame.reset();
        return std::exchange(m_picture, {.problem = qt(problem.what())}).problem != qt(problem.what());
    }
}

void PictureSource::readSlopes(const ViewRequest& request) {
    m_picture.slopes.clear();
    if (!request.spots) return;
    const auto& [lenslets, name, first] = *request.spots;
    try {
        if (!m_slopes || m_slopes->name() != name || m_slopes->stale())
            m_slopes.emplace(StreamFolder{request.folder}, name, Stream::Access::Look);
        const Image slopes = copyNewestFrame(*m_slopes, 2ms).image.decoded();
        if (first + lenslets.slopeShape().elements() > slopes.values.size()) return;
        for (std::size_t i = 0; i < lenslets.gridShape().elements(); ++i) {
            const Subaperture each = lenslets.at(i % lenslets.grid[0], i / lenslets.grid[0]);
            m_picture.slopes << QPointF{slopes.values[first + each.slopeX], slopes.values[first + each.slopeY]};
        }
    } catch (const SetupError&) { // NOLINT(bugprone-empty-catch): the loop has not run yet, so there is only the grid.
    }
}

void PictureSource::process(const ViewRequest& request, bool newFrame) {
    if (!m_mean || m_mean->shape != m_frame->shape || request.averaged != m_request.averaged || request.averaged == 1) {
        m_mean = m_frame;
        m_picture.averaged = 1;
    } else if (newFrame) {
        m_picture.averaged = std::min(m_picture.averaged + 1, request.averaged);
        const auto mean = std::make_shared<Image>(*m_frame);
        std::ranges::transform(m_mean->values, m_frame->values, mean->values.begin(), [&](float old, float fresh) {
            return std::isfinite(old) ? old + (fresh - old) / static_cast<float>(m_picture.averaged) : fresh;
        });
        m_mean = mean;
    }
    m_picture.frame = m_mean;
    m_picture.darkSubtracted = request.dark && request.dark->shape.fits(m_mean->shape);
    if (m_picture.darkSubtracted) {
        const auto light = std::make_shared<Image>(m_mean->shape);
        std::ranges::transform(m_mean->values, request.dark->values, light->values.begin(), std::minus{});
        m_picture.frame = light;
    }
    const std::optional<Stroke> stroke = strokeFor(request.stroke, m_frame->shape);
    m_picture.stroke = stroke ? std::optional{stroke->overall()} : std::nullopt;
    m_picture.atLimit = !stroke ? saturatedPixels(*m_frame, request.still ? PixelType::F32 : m_picture.pixels->type)
                                : pixelsWhere(*m_frame, [&](int cell, float value) {
                                      const Bounds ends = stroke->at(cell);
                                      return ends.low < ends.high && (value <= ends.low || value >= ends.high);
                                  });
    if (newFrame || request.spots != m_request.spots) readSlopes(request);
}

std::optional<Picture> PictureSource::look(const ViewRequest& request) {
    const bool newFrame = refresh(request);
    const bool changed = newFrame || request != m_request;
    if (request.palette != m_request.palette || request.scale != m_request.scale || m_picture.colourBar.isNull())
        m_picture.colourBar = colourBar(request);
    if (changed && m_frame) {
        process(request, newFrame);
        render(m_picture, request);
    }
    m_request = request;
    const double secondsOld = request.still ? 0 : std::floor(toSeconds(Clock::now() - m_changedAt));
    return std::exchange(m_picture.secondsOld, secondsOld) == secondsOld && !changed ? std::nullopt
                                                                                     : std::optional{m_picture};
}

} // namespace kiloloop::ui
