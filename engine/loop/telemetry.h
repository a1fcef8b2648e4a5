#pragma once

#include "loop/meter.h"
#include "stream/own_stream.h"

namespace kiloloop {

enum class Ring : std::uint8_t { Timing, Out, Residual, Applied };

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
} // namespace timing_record

/// A loop's rings.
class Telemetry {
public:
    struct Sizes {
        Shape output;
        /// 0 unless it is a `control` loop.
        std::size_t coefficients = 0;
        std::size_t devices = 1;
        std::optional<unsigned> frames;
    };

    /// Rings of `before`, which may be null, are shared where they are still right.
    Telemetry(const StreamFolder& folder, const std::string& loop, const Sizes& sizes, const StreamStyle& style,
              const Telemetry* before);

    /// For the frame path.
    void append(Ring ring, std::span<const float> values, const FrameOrigin& origin) noexcept;
    void append(const FrameTiming& timing, const FrameOrigin& origin) noexcept;

    /// Whether a ring has been removed or damaged.
    bool stale() const;

private:
    std::array<std::shared_ptr<StreamWriter>, 4> m_rings;
};

} // namespace kiloloop
