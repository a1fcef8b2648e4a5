#include "image/pixel_type.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

namespace kiloloop {
namespace {

template <typename Pixel, typename T>
Pixel toPixel(T value) noexcept {
    if constexpr (std::is_integral_v<Pixel>) {
        using Limits = std::numeric_limits<Pixel>;
        if (value >= static_cast<double>(Limits::max())) return Limits::max();
        if (value <= static_cast<double>(Limits::min())) return Limits::min();
        if (std::isnan(value)) return 0;
        return sizeof(Pixel) < sizeof(long) ? static_cast<Pixel>(std::lrint(value))
                                            : static_cast<Pixel>(std::nearbyint(value));
    } else if constexpr (std::is_same_v<Pixel, Half>) {
        return Half{static_cast<float>(value)};
    } else {
        return static_cast<Pixel>(value);
    }
}

} // namespace

std::size_t sizeOf(PixelType type) noexcept {
    constexpr std::array<std::size_t, 13> kSizes{1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16, 2};
    return kSizes[static_cast<std::size_t>(type) - 1];
}

std::string_view nameOf(PixelType type) noexcept {
    constexpr std::array<std::string_view, 13> kNames{"u8",  "i8",  "u16", "i16", "u32",  "i32", "u64",
                                                      "i64", "f32", "f64", "c64", "c128", "f16"};
    return kNames[static_cast<std::size_t>(type) - 1];
}

template <typename T>
void decodePixels(PixelType type, const void* pixels, std::span<T> values) noexcept {
    visitPixelType(type, [&]<typename Pixel>(Pixel) {
        const auto* first = static_cast<const Pixel*>(pixels);
        if constexpr (std::is_same_v<Pixel, T>) {
            std::copy_n(first, values.size(), values.begin());
        } else {
            std::transform(first, first + values.size(), values.begin(), [](Pixel p) { return static_cast<T>(p); });
        }
    });
}

template <typename T>
void encodePixels(std::span<const T> values, PixelType type, void* pixels) noexcept {
    visitPixelType(type, [&]<typename Pixel>(Pixel) {
        if constexpr (std::is_same_v<Pixel, T>) {
            // With g++ 12, ranges::copy moves constant values one at a time.
            std::copy_n(values.data(), values.size(), static_cast<T*>(pixels));
        } else {
            std::ranges::transform(values, static_cast<Pixel*>(pixels), [](T value) { return toPixel<Pixel>(value); });
        }
    });
}

template void decodePixels(PixelType, const void*, std::span<float>) noexcept;
template void decodePixels(PixelType, const void*, std::span<double>) noexcept;
template void encodePixels(std::span<const float>, PixelType, void*) noexcept;
template void encodePixels(std::span<const double>, PixelType, void*) noexcept;

} // namespace kiloloop
