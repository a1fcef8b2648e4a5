#include "loop/live_values.h"

#include "core/error.h"
#include "core/text.h"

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

LiveValues::LiveValues(const StreamFolder& folder, const Calibration& calibration, const LiveValues* before)
    : m_offset(calibration.offset), m_candidate(m_offset.size()) {
    const LoopSettings& settings = calibration.settings;
    if (settings.flux == Flux::Given) {
        m_fluxStream = reopen(folder, settings.fluxStream, before != nullptr ? before->m_fluxStream : nullptr);
    }
    if (settings[Role::Offset].kind != ImageSource::Kind::Stream) return;
    m_offsetStream = reopen(folder, settings[Role::Offset].where, before != nullptr ? before->m_offsetStream : nullptr);
    if (const Shape shape = m_offsetStream->layout().frameShape(); !shape.fits(calibration.outputShape)) {
        throw SetupError{fmt::format("{} is {}, but the output is {}.", settings.describe(Role::Offset), shape.text(),
                                     calibration.outputShape.text())};
    }
    refreshOffset();
}

double LiveValues::flux() noexcept {
    if (!m_fluxStream) return 1;
    constexpr int kTries = 200; // Writing one value takes less time than these.
    double value = 0;
    for (int attempt = 0; attempt < kTries; ++attempt, relaxCpu()) {
        if (readNewest(*m_fluxStream, std::span<double>{&value, 1})) return value;
    }
    return NAN;
}

bool LiveValues::refreshOffset() noexcept {
    if (!m_offsetStream) return true;
    const std::uint64_t count = m_offsetStream->count();
    if (count == m_offsetCount || !readNewest(*m_offsetStream, std::span<float>{m_candidate})) return true;
    m_offsetCount = count;
    if (!std::ranges::all_of(m_candidate, [](float value) { return std::isfinite(value); })) return false;
    m_offset.swap(m_candidate);
    return true;
}

void LiveValues::follow(const LiveValues& before) noexcept {
    if (!m_offsetStream || m_offsetStream != before.m_offsetStream) return;
    std::ranges::copy(before.m_offset, m_offset.begin());
    m_offsetCount = before.m_offsetCount;
}

} // namespace kiloloop
