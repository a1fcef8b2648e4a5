#pragma once

#include "core/anywhere.h"

#include <cstdint>
#include <cstring>

namespace kiloloop {

template <typename To, typename From>
KILOLOOP_ANYWHERE To bitsAs(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
}

/// IEEE half precision, as storage. g++ and nvcc have no such type in common.
struct Half {
    std::uint16_t bits = 0;

    Half() = default;

    /// Rounds to nearest, ties to even.
    explicit Half(float value) {
        const auto word = bitsAs<std::uint32_t>(value);
        const std::uint32_t magnitude = word & 0x7FFFFFFF;
        std::uint32_t result = (magnitude - kRebias + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
        // Adding a half lines a subnormal's bits up with the last place, and rounds them.
        if (magnitude < kMinNormal) result = bitsAs<std::uint32_t>(bitsAs<float>(magnitude) + 0.5F) & 0x7FF;
        if (magnitude >= kTooLarge) result = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
        bits = static_cast<std::uint16_t>(result | ((word >> 16) & 0x8000));
    }

    KILOLOOP_ANYWHERE explicit operator float() const {
        const std::uint32_t magnitude = bits & 0x7FFFU;
        auto value = bitsAs<float>((magnitude << 13) + (magnitude >= 0x7C00 ? 2 * kRebias : kRebias));
        if (magnitude < 0x400) value = static_cast<float>(magnitude) * 0x1p-24F;
        return (bits & 0x8000U) != 0 ? -value : value;
    }
    KILOLOOP_ANYWHERE explicit operator double() const { return static_cast<float>(*this); }

private:
    static constexpr std::uint32_t kRebias = (127 - 15) << 23;
    static constexpr std::uint32_t kMinNormal = (127 - 14) << 23;
    static constexpr std::uint32_t kTooLarge = (127 + 16) << 23;
};

} // namespace kiloloop
