#include "camera/pixel_format.h"

#include "core/error.h"
#include "core/text.h"

#include <array>
#include <cstring>

namespace kiloloop {

PixelFormat::PixelFormat(std::uint32_t code) {
    using enum Packing;
    constexpr std::array<std::tuple<std::uint32_t, unsigned, Packing>, 10> kFormats{{{0x01080001, 8, None},
                                                                                     {0x01100003, 10, None},
                                                                                     {0x01100005, 12, None},
                                                                                     {0x01100025, 14, None},
                                                                                     {0x01100007, 16, None},
                                                                                     {0x010C0004, 10, Pairs},
                                                                                     {0x010C0006, 12, Pairs},
                                                                                     {0x010A0046, 10, Bits},
                                                                                     {0x010C0047, 12, Bits},
                                                                                     {0x010E0104, 14, Bits}}};
    for (const auto& [known, bits, packing] : kFormats) {
        if (known == code) std::tie(m_bits, m_packing) = std::pair{bits, packing};
    }
    if (m_bits == 0)
        throw SetupError{fmt::format("The camera's pixel format, {:#010x}, is not monochrome with 8 to 16 bits.", code),
                         "Set PixelFormat to one that is, such as Mono16."};
}

std::size_t PixelFormat::bytesFor(std::size_t pixels) const noexcept {
    return m_packing == Packing::None ? pixels * sizeOf(type())
                                      : (pixels * (m_packing == Packing::Pairs ? 12 : m_bits) + 7) / 8;
}

bool PixelFormat::isWhole(const CameraFrame& frame) const noexcept {
    if (frame.width == 0 || frame.height == 0) return false;
    return frame.padding == 0
               ? frame.bytes.size() >= bytesFor(frame.width * frame.height)
               : frame.bytes.size() + frame.padding >= frame.height * (bytesFor(frame.width) + frame.padding);
}

void PixelFormat::unpackRun(const std::uint8_t* bytes, std::size_t count, std::byte* pixels) const noexcept {
    if (m_packing == Packing::None) {
        std::memcpy(pixels, bytes, bytesFor(count));
        return;
    }
    for (std::size_t i = 0; i < count; ++i) {
        unsigned value = 0;
        if (m_packing == Packing::Pairs) {
            const std::uint8_t* pair = bytes + i / 2 * 3;
            const unsigned lowBits = m_bits - 8;
            value = unsigned{pair[i % 2 * 2]} << lowBits | (pair[1] >> (i % 2 * 4) & ((1U << lowBits) - 1));
        } else {
            const std::size_t first = i * m_bits;
            for (std::size_t byte = (first + m_bits + 7) / 8; byte-- > first / 8;) value = value << 8 | bytes[byte];
            value = value >> first % 8 & ((1U << m_bits) - 1);
        }
        const auto pixel = static_cast<std::uint16_t>(value);
        std::memcpy(pixels + i * sizeof pixel, &pixel, sizeof pixel);
    }
}

void PixelFormat::unpack(const CameraFrame& frame, std::byte* pixels) const noexcept {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(frame.bytes.data());
    if (frame.padding == 0) return unpackRun(bytes, frame.width * frame.height, pixels);
    for (std::size_t row = 0; row < frame.height; ++row)
        unpackRun(bytes + row * (bytesFor(frame.width) + frame.padding), frame.width,
                  pixels + row * frame.width * sizeOf(type()));
}

} // namespace kiloloop
