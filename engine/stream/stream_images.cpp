#include "stream/stream_images.h"

#include "core/error.h"
#include "core/text.h"
#include "stream/ring_follower.h"
#include "stream/stream_writer.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace kiloloop {
namespace {

bool keepsEveryDigit(PixelType type, std::span<const double> values) {
    constexpr std::size_t kPiece = 4096;
    std::vector<double> stored(kPiece);
    std::vector<double> back(kPiece);
    for (std::size_t first = 0; first < values.size(); first += kPiece) {
        const auto piece = values.subspan(first, std::min(kPiece, values.size() - first));
        encodePixels(piece, type, stored.data());
        decodePixels(type, stored.data(), std::span{back}.first(piece.size()));
        const auto same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
        if (!std::equal(piece.begin(), piece.end(), back.begin(), same)) return false;
    }
    return true;
}

/// Why the image cannot go into this stream; empty if it can.
std::string misfit(const StreamLayout& layout, const BasicImage<double>& image) {
    if (!layout.frameShape().fits(image.shape)) {
        return fmt::format("it is {}, but the image is {}", layout.frameShape().text(), image.shape.text());
    }
    const auto overflows = [](double value) { return std::isfinite(value) && std::abs(value) > FLT_MAX; };
    if (layout.type == PixelType::F32 ? std::ranges::any_of(image.values, overflows)
                                      : !keepsEveryDigit(layout.type, image.values)) {
        return fmt::format("its {} pixels cannot hold the image's values", nameOf(layout.type));
    }
    return {};
}

} // namespace

StreamFrame copyNewestFrame(const Stream& stream, Duration timeout) {
    stream.requireUsable();
    const StreamLayout& layout = stream.layout();
    requireHostMemory(static_cast<double>(layout.frameBytes), fmt::format("A frame of stream \"{}\"", stream.name()));
    StreamFrame frame{RawImage{layout.frameShape(), layout.type}};
    const auto copied = [&] {
        const std::optional<FramePlace> place = stream.newest();
        if (!place) return false;
        std::memcpy(frame.image.bytes.data(), stream.pixels(place->slice), layout.frameBytes);
        frame.number = place->number;
        return stream.intact(*place);
    };
    if (!pollUntil(copied, timeout, 20us)) {
        throw NotReady{fmt::format("Stream \"{}\" is half-written.", stream.name()),
                       "Its writer is still at work, or died in mid-frame: have it write again."};
    }
    return frame;
}

RawImage copyRing(const Stream& stream) {
    stream.requireUsable();
    const StreamLayout& layout = stream.layout();
    requireHostMemory(2.0 * static_cast<double>(layout.at.end), fmt::format("Stream \"{}\"", stream.name()));
    AlignedVector<std::byte> bytes;
    RingFollower follower{stream, RingFollower::From::Oldest};
    follower.catchUp(
        [&](const FollowedFrame& frame) { bytes.insert(bytes.end(), frame.pixels.begin(), frame.pixels.end()); });
    if (bytes.empty()) throw Error{fmt::format("Stream \"{}\" holds no whole frame yet.", stream.name())};
    RawImage cube{layout.frameShape().stacked(bytes.size() / layout.frameBytes), layout.type};
    cube.bytes = std::move(bytes);
    return cube;
}

void publishImage(const StreamFolder& folder, const std::string& name, const BasicImage<double>& image,
                  const StreamStyle& style, Overwrite overwrite) {
    const StreamPlan plan{.frame = image.shape,
                          .type = keepsEveryDigit(PixelType::F32, image.values) ? PixelType::F32 : PixelType::F64,
                          .permanent = true};
    createStream(folder, name, plan, style);
    auto writer = std::make_unique<StreamWriter>(folder, name);
    writer->drive();
    if (const std::string reason = misfit(writer->stream().layout(), image); !reason.empty()) {
        if (overwrite == Overwrite::Refuse) {
            throw SetupError{fmt::format("Stream \"{}\" does not fit: {}.", name, reason),
                             "Choose another name, or make it anew with --force."};
        }
        createStream(folder, name, plan, style, Overwrite::Allow);
        writer = std::make_unique<StreamWriter>(folder, name);
    }
    writer->publish<double>(image.values);
}

} // namespace kiloloop
