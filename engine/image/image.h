#pragma once

#include "core/host_memory.h"
#include "image/pixel_type.h"
#include "image/provenance.h"

namespace kiloloop {

template <typename T>
struct BasicImage {
    BasicImage() = default;
    explicit BasicImage(Shape imageShape, T fill = 0) : shape(std::move(imageShape)), values(shape.elements(), fill) {}
    BasicImage(Shape imageShape, std::span<const T> all)
        : shape(std::move(imageShape)), values(all.begin(), all.end()) {}

    Shape shape;
    AlignedVector<T> values;
    Provenance header;
};

using Image = BasicImage<float>;

/// Pixels in the type that a stream or a file keeps them in.
struct RawImage {
    RawImage(Shape imageShape, PixelType pixelType)
        : shape(std::move(imageShape)), type(pixelType), bytes(shape.elements() * sizeOf(type)) {}

    template <typename T = float>
    BasicImage<T> decoded() const {
        BasicImage<T> image{shape};
        decodePixels<T>(type, bytes.data(), image.values);
        return image;
    }

    Shape shape;
    PixelType type;
    AlignedVector<std::byte> bytes;
};

} // namespace kiloloop
