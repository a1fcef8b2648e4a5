#pragma once

#include "mirror/output_calibration.h"
#include "stream/live_stream.h"

namespace kiloloop {

/// What is added to the output, which may come from a stream that changes with every frame. All but the constructor are
/// for the frame path.
class LiveOffset {
public:
    /// `before`, which may be null, keeps a stream that has been removed in use.
    LiveOffset(const StreamFolder& folder, const OutputCalibration& output, const LiveOffset* before);

    /// Takes the stream's newest whole frame. False, once, if that is not finite or would rail a mirror:
    /// the last good one stays.
    bool refresh() noexcept;
    /// The values, once after each change of a stream; otherwise empty.
    std::span<const float> takeChange() noexcept {
        return m_image.followed() && std::exchange(m_changed, false) ? m_image.values() : std::span<const float>{};
    }
    const float* values() const noexcept { return m_image.values().data(); }
    const LiveImage& image() const noexcept { return m_image; }
    /// Carries on from one of the same stream, so that a swap or a restart never brings back an older offset.
    void follow(const LiveOffset& before) noexcept { m_image.follow(before.m_image); }

private:
    LiveImage m_image;
    /// Only of a mirror.
    std::optional<Stroke> m_stroke;

    bool m_changed = true;
};

} // namespace kiloloop
