#pragma once

#include "loop/settings.h"

namespace kiloloop {

// These may come from streams that change with every frame. All but their constructors are for the frame path.
// `before`, which may be null, keeps a stream that has been removed in use.

class LiveFlux {
public:
    LiveFlux(const StreamFolder& folder, const LoopSettings& settings, const LiveFlux* before);

    /// NaN where it cannot be read; 1 where the loop takes none from a stream.
    double value() const noexcept;

private:
    std::shared_ptr<const Stream> m_stream;
};

class LiveOffset {
public:
    LiveOffset(const StreamFolder& folder, const LoopSettings& settings, const Shape& output, const LiveOffset* before);

    /// Takes the stream's newest whole frame. False, once, if that is not finite or would rail a control loop's mirror:
    /// the last good one stays.
    bool refresh() noexcept;
    /// The values, once after each change of a stream; otherwise empty.
    std::span<const float> takeChange() noexcept {
        return m_stream && std::exchange(m_changed, false) ? m_values : std::span<const float>{};
    }
    const float* values() const noexcept { return m_values.data(); }
    /// Carries on from one of the same stream, so that a swap or a restart never brings back an older offset.
    void follow(const LiveOffset& before) noexcept;

private:
    std::shared_ptr<const Stream> m_stream;
    /// Only of a control loop.
    std::optional<Bounds> m_stroke;
    std::optional<std::uint64_t> m_count;
    bool m_changed = true;
    AlignedVector<float> m_values;
    AlignedVector<float> m_candidate;
};

} // namespace kiloloop
