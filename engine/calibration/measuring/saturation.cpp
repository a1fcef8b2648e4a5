#include "calibration/measuring/saturation.h"
#include "core/error.h"
#include "core/text.h"
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace kiloloop {

namespace {

/// The top of 8 to 16 bits, also where 12 or 14 are shifted up within 16.
bool isFullScale(float value) {
    const bool inRange = value >= 255 && value <= 65535 && value == std::floor(value);
    return inRange && (value >= 65520 || std::has_single_bit(static_cast<unsigned>(value) + 1));
}

} // namespace

void SaturationCheck::requireUnsaturated(std::span<const float> raw, std::span<const float> weights, bool noisy,
                                         const std::string& stream) {
    float highest = -HUGE_VALF;
    float lowest = HUGE_VALF;
    for (std::size_t i = 0; i < raw.size(); ++i) {
        if (weights[i] != 0) std::tie(lowest, highest) = std::pair{std::min(lowest, raw[i]), std::max(highest, raw[i])};
    }
    std::size_t full = 0;
    std::size_t nearlyFull = 0;
    double light = 0;
    for (std::size_t i = 0; i < raw.size(); ++i) {
        if (weights[i] == 0) continue;
        full += raw[i] == highest ? 1 : 0;
        nearlyFull += raw[i] < highest && raw[i] > 0.997F * highest ? 1 : 0;
        light += raw[i] - lowest;
    }
    const bool stuck = std::exchange(m_lastHighest, highest) == highest && noisy && highest >= 100 && full > nearlyFull;
    // A few hot pixels do no harm.
    const bool muchLight = full >= 4 && static_cast<double>(full) * (highest - lowest) >= light / 20;
    if (!muchLight || !(stuck || isFullScale(highest))) return;
    throw Error{fmt::format("The camera on stream \"{}\" is saturated: {} pixels are at {:g}.", stream, full, highest),
                "Dim the source or shorten the exposure. If those pixels are only hot, mask them."};
}

} // namespace kiloloop
