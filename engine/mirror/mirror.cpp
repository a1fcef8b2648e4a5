#include "mirror/mirror.h"

#include "core/error.h"
#include "core/text.h"
#include "mirror/stroke_claim.h"
#include "stream/stream_images.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// Throws for a value that is not finite, or is beyond the stroke. The claim names no loop if the caller gave the
/// stroke.
void requireWithin(std::span<const double> values, std::span<const std::size_t> empty, const std::string& stream,
                   const ClaimedStroke& claim, std::string_view what) {
    const bool byCell = claim.stroke.cells().size() == values.size();
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
        const auto value = static_cast<float>(values[cell]); // As a mirror of floats would hold it.
        if (!std::isfinite(value))
            throw SetupError{fmt::format("{} would put NaN or an infinity on mirror \"{}\".", what, stream)};
        const Bounds stroke = byCell ? claim.stroke.at(cell) : claim.stroke.overall();
        if (stroke.clip(value) == value || (value == 0 && std::ranges::binary_search(empty, cell))) continue;
        throw SetupError{fmt::format(
            "{} would put {:g} in element {} of mirror \"{}\", beyond its stroke of {:g} to {:g}{}.", what, value, cell,
            stream, stroke.low, stroke.high, claim.loop.empty() ? "" : fmt::format(" in loop \"{}\"", claim.loop))};
    }
}

/// Channels may cancel each other and the mirror clips their sum, so only what must be in other units is refused.
void requirePlausibleChannel(const ClaimedStroke& mirror, std::span<const double> values) {
    constexpr double kMaxRanges = 100;
    for (std::size_t cell = 0; cell < std::min(values.size(), mirror.stroke.cells().size()); ++cell) {
        if (mirror.stroke.at(cell).range() == 0 || std::abs(values[cell]) <= kMaxRanges * mirror.stroke.range())
            continue;
        throw SetupError{
            fmt::format("The image has {:g} in element {}, but the stroke of mirror \"{}\" is {:g} to {:g}.",
                        values[cell], cell, mirror.loop, mirror.stroke.overall().low, mirror.stroke.overall().high),
            "Check its units."};
    }
}

} // namespace

Mirror::Mirror(const StreamFolder& folder, const std::string& name, Bounds stroke)
    : m_writer(folder, name), m_stroke(stroke) {
    requireUnrounded(stream(), "the commands");
    try {
        m_writer.drive();
    } catch (const SetupError& busy) {
        throw Error{busy.what(), "If a loop is closed on it, open that."};
    }
}

void Mirror::requireAllowed(std::span<const double> values, std::string_view what) const {
    requireWithin(values, m_empty, stream().name(), {.stroke = m_stroke}, what);
    for (const ClaimedStroke& claim : claimsOn(stream().folder(), stream().name()))
        requireWithin(values, m_empty, stream().name(), claim, what);
}

void Mirror::write(std::span<const double> shape, std::string_view what, const std::function<void()>& whenAllowed) {
    requireAllowed(shape, what);
    if (whenAllowed) whenAllowed();
    m_writer.publish(shape);
}

void requireUnrounded(const Stream& output, std::string_view what) {
    if (const PixelType type = output.layout().type; type != PixelType::F32 && type != PixelType::F64) {
        throw SetupError{
            fmt::format("Stream \"{}\" holds {}, which would round {}.", output.name(), nameOf(type), what),
            "Use a stream of f32 or f64."};
    }
}

void loadImage(const StreamFolder& folder, const std::string& name, const BasicImage<double>& image,
               Overwrite overwrite) {
    for (const ClaimedStroke& claim : claimsOn(folder, name)) requireWithin(image.values, {}, name, claim, "The image");
    for (const ClaimedStroke& mirror : claimsThrough(folder, name)) requirePlausibleChannel(mirror, image.values);
    publishImage(folder, name, image, {}, overwrite);
}

} // namespace kiloloop
