#include "mirror/mirror.h"

#include "core/error.h"
#include "core/text.h"
#include "mirror/stroke_claim.h"
#include "stream/stream_images.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// `whose` is empty for a stroke that no loop gave.
void requireWithin(std::span<const double> values, const std::string& stream, Bounds stroke, std::string_view what,
                   const std::string& whose) {
    // As a mirror of floats would hold them.
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(static_cast<float>(value)); })) {
        throw SetupError{fmt::format("{} would put NaN or an infinity on mirror \"{}\".", what, stream)};
    }
    const auto [lowest, highest] = std::ranges::minmax(values);
    if (static_cast<float>(lowest) >= stroke.low && static_cast<float>(highest) <= stroke.high) return;
    throw SetupError{fmt::format("{} would span {:g} to {:g} on mirror \"{}\", beyond its stroke of {:g} to {:g}{}.",
                                 what, lowest, highest, stream, stroke.low, stroke.high,
                                 whose.empty() ? "" : fmt::format(" in loop \"{}\"", whose))};
}

void requireWithinClaims(const StreamFolder& folder, const std::string& stream, std::span<const double> values,
                         std::string_view what) {
    for (const ClaimedStroke& claim : claimsOn(folder, stream)) {
        requireWithin(values, stream, claim.stroke.overall(), what, claim.loop);
        const std::span<const Bounds> cells = claim.stroke.cells();
        for (std::size_t cell = 0; cell < cells.size() && cells.size() == values.size(); ++cell) {
            const auto value = static_cast<float>(values[cell]);
            if (cells[cell].clip(value) == value) continue;
            throw SetupError{fmt::format(
                "{} would put {:g} in element {} of mirror \"{}\", beyond its stroke of {:g} to {:g} in loop \"{}\".",
                what, value, cell, stream, cells[cell].low, cells[cell].high, claim.loop)};
        }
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
    requireWithin(values, stream().name(), m_stroke, what, {});
    requireWithinClaims(stream().folder(), stream().name(), values, what);
}

void Mirror::write(std::span<const double> shape, std::string_view what) {
    requireAllowed(shape, what);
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
    requireWithinClaims(folder, name, image.values, "The image");
    for (const ClaimedStroke& mirror : claimsThrough(folder, name)) requirePlausibleChannel(mirror, image.values);
    publishImage(folder, name, image, {}, overwrite);
}

} // namespace kiloloop
