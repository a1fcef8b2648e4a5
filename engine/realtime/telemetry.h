#pragma once

#include "realtime/loop_metrics.h"
#include "stream/own_stream.h"

namespace kiloloop {

enum class Ring : std::uint8_t {
    Timing,
    Out,
    Residual,
    Applied,
    Closed,
    Offset,
    Slopes,
    Inputs,
    Setpoint,
    Open,
    Filter
};
inline constexpr std::size_t kRings = 11;

std::string ringName(const std::string& loop, Ring ring);

/// The places in a slice of the timing ring, which is float64. Times are in microseconds.
namespace timing_record {
inline constexpr std::size_t kNumber = 0;
inline constexpr std::size_t kUnixSeconds = 1;
inline constexpr std::size_t kLatency = 2;
inline constexpr std::size_t kStages = 3;
/// To device, multiply and from device, for each device in turn.
inline constexpr std::size_t kDevices = kStages + kStageNames.size();
inline constexpr std::size_t kPerDevice = 3;

/// Of a slice with that many values.
std::vector<std::string> names(std::size_t values);
} // namespace timing_record

/// A loop's rings.
class Telemetry {
public:
    using Shapes = std::vector<std::pair<Ring, Shape>>;

    /// Rings of `before`, which may be null, are shared where they are still right.
    Telemetry(const StreamFolder& folder, const std::string& loop, const Shapes& shapes, std::optional<unsigned> frames,
              const StreamStyle& style, const Telemetry* before);

    bool has(Ring ring) const noexcept { return m_rings[static_cast<std::size_t>(ring)] != nullptr; }
    /// For the frame path.
    void append(Ring ring, std::span<const float> values, const FrameOrigin& origin) noexcept;
    /// For a slice that is written in place, in the ring's own type.
    StreamWriter& writer(Ring ring) const noexcept { return *m_rings[static_cast<std::size_t>(ring)]; }
    void append(const FrameTiming& timing, const FrameOrigin& origin) noexcept;

    /// The number that the next frame will have in the timing ring.
    std::uint64_t nextFrame() const noexcept { return m_rings[0]->stream().count() + 1; }
    /// Whether a ring has been removed or damaged.
    bool stale() const;

private:
    std::array<std::shared_ptr<StreamWriter>, kRings> m_rings;
};

} // namespace kiloloop
