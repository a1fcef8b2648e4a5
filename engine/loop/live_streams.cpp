#include "loop/live_streams.h"

#include "core/error.h"
#include "core/text.h"
#include "loop/image_checks.h"
#include "mirror/mirror_drive.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// One that has been removed stays in use, with its last values, until a new one has been written.
std::shared_ptr<const Stream> reopen(const StreamFolder& folder, const std::string& name,
                                     std::shared_ptr<const Stream> old) {
    if (old && old->name() != name) old = nullptr;
    if (old && (!old->stale() || !folder.has(name))) return old;
    auto stream = std::make_shared<const Stream>(folder, name, Stream::Access::Look);
    stream->requireUsable();
    return old && stream->count() == 0 ? old : stream;
}

bool readNewest(const Stream& stream, auto values) noexcept {
    const std::optional<FramePlace> place = stream.newest();
    if (place) decodePixels(stream.layout().type, stream.pixels(place->slice), values);
    return place && stream.intact(*place);
}

} // namespace

LiveFlux::LiveFlux(const StreamFolder& folder, const LoopSettings& settings, const LiveFlux* before) {
    if (settings.flux == Flux::Given)
        m_stream = reopen(folder, settings.fluxStream, before != nullptr ? before->m_stream : nullptr);
}

double LiveFlux::value() const noexcept {
    if (!m_stream) return 1;
    constexpr int kTries = 200; // Writing one value takes less time than these.
    double flux = 0;
    for (int attempt = 0; attempt < kTries; ++attempt, relaxCpu()) {
        if (readNewest(*m_stream, std::span<double>{&flux, 1})) return flux;
    }
    return NAN;
}

LiveOffset::LiveOffset(const StreamFolder& folder, const LoopSettings& settings, const Shape& output,
                       const LiveOffset* before)
    : m_stroke(settings.wiring.kind == LoopKind::Control ? settings.stroke : std::nullopt), m_values(output.elements()),
      m_candidate(m_values.size()) {
    std::ranges::copy(checkedImage(settings, Role::Offset, output, "the output"), m_values.begin());
    if (!settings.followsOffset()) return;
    m_stream = reopen(folder, settings[Role::Offset].where, before != nullptr ? before->m_stream : nullptr);
    if (const Shape shape = m_stream->layout().frameShape(); !shape.fits(output)) {
        throw SetupError{fmt::format("{} is {}, but the output is {}.", settings.describe(Role::Offset), shape.text(),
                                     output.text())};
    }
    // There is no good frame yet to stay in its place.
    if (m_stroke && railsMirror(m_values, *m_stroke)) std::ranges::fill(m_values, 0);
    refresh();
}

bool LiveOffset::refresh() noexcept {
    if (!m_stream) return true;
    const std::uint64_t count = m_stream->count();
    if (count == m_count || !readNewest(*m_stream, std::span<float>{m_candidate})) return true;
    m_count = count;
    if (!std::ranges::all_of(m_candidate, [](float value) { return std::isfinite(value); })) return false;
    if (m_stroke && railsMirror(m_candidate, *m_stroke)) return false;
    m_values.swap(m_candidate);
    m_changed = true;
    return true;
}

void LiveOffset::follow(const LiveOffset& before) noexcept {
    if (!m_stream || !before.m_stream || m_stream->name() != before.m_stream->name() ||
        m_values.size() != before.m_values.size()) {
        return;
    }
    std::ranges::copy(before.m_values, m_values.begin());
    m_count = m_stream == before.m_stream ? before.m_count : 0;
}

} // namespace kiloloop
