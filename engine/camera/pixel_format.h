#pragma once

#include "camera/camera_device.h"
#include "image/pixel_type.h"

namespace kiloloop {

/// One of GenICam's monochrome formats, of 8 to 16 bits.
class PixelFormat {
public:
    /// Throws for any other.
    explicit PixelFormat(std::uint32_t code);

    PixelType type() const noexcept { return m_bits == 8 ? PixelType::U8 : PixelType::U16; }
    /// Whether the frame has pixels, and bytes for all of them.
    [[nodiscard]] bool isWhole(const CameraFrame& frame) const noexcept;
    /// Writes a whole frame's pixels, as `type`.
    void unpack(const CameraFrame& frame, std::byte* pixels) const noexcept;

private:
    /// `Pairs` is GigE Vision's two pixels in three bytes, and `Bits` has each pixel straight after the last.
    enum class Packing : std::uint8_t { None, Pairs, Bits };

    std::size_t bytesFor(std::size_t pixels) const noexcept;
    void unpackRun(const std::uint8_t* bytes, std::size_t count, std::byte* pixels) const noexcept;

    unsigned m_bits = 0;
    Packing m_packing = Packing::None;
};

} // namespace kiloloop
