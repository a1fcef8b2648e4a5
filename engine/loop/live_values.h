#pragma once

#include "loop/calibration.h"

namespace kiloloop {

/// The offset and the flux, which come from streams that may change with every frame.
/// All but the constructor are for the frame path.
class LiveValues {
public:
    LiveValues(const StreamFolder& folder, const Calibration& calibration, const LiveValues* before);

    /// NaN where it cannot be read; 1 where the loop takes none from a stream.
    double flux() noexcept;

    /// Takes the offset stream's newest whole frame. False, once, if that is not finite: the last good one stays.
    bool refreshOffset() noexcept;
    const float* offset() const noexcept { return m_offset.data(); }
    /// Carries on from the set before, so that a swap never brings back an older offset.
    void follow(const LiveValues& before) noexcept;

private:
    std::shared_ptr<const Stream> m_fluxStream;
    std::shared_ptr<const Stream> m_offsetStream;
    std::optional<std::uint64_t> m_offsetCount;
    AlignedVector<float> m_offset;
    AlignedVector<float> m_candidate;
};

} // namespace kiloloop
