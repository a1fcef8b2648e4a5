#pragma once

#include "image/half.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace kiloloop {

/// The values are ImageStreamIO's codes.
enum class PixelType : std::uint8_t { U8 = 1, I8, U16, I16, U32, I32, U64, I64, F32, F64, C64, C128, F16 };

constexpr bool isComplex(PixelType type) {
    return type == PixelType::C64 || type == PixelType::C128;
}

constexpr bool isInteger(PixelType type) {
    return type < PixelType::F32;
}

std::size_t sizeOf(PixelType type) noexcept;
std::string_view nameOf(PixelType type) noexcept;

/// Calls `visit` with a value of the C++ type of a real-valued pixel.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <typename Visitor>
KILOLOOP_ANYWHERE auto visitPixelType(PixelType type, const Visitor& visit) {
    switch (type) {
    case PixelType::U8: return visit(std::uint8_t{});
    case PixelType::I8: return visit(std::int8_t{});
    case PixelType::U16: return visit(std::uint16_t{});
    case PixelType::I16: return visit(std::int16_t{});
    case PixelType::U32: return visit(std::uint32_t{});
    case PixelType::I32: return visit(std::int32_t{});
    case PixelType::U64: return visit(std::uint64_t{});
    case PixelType::I64: return visit(std::int64_t{});
    case PixelType::F64: return visit(double{});
    case PixelType::F16: return visit(Half{});
    default: return visit(float{});
    }
}

/// Converts `values.size()` real-valued pixels. T is float or double.
template <typename T>
void decodePixels(PixelType type, const void* pixels, std::span<T> values) noexcept;

/// The reverse. Integers are rounded and saturate, and NaN becomes 0 in them.
template <typename T>
void encodePixels(std::span<const T> values, PixelType type, void* pixels) noexcept;

} // namespace kiloloop
