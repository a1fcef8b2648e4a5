#pragma once

#include "image/pixel_type.h"
#include "mvm/matrix.h"
#include "mvm/spot_layout.h"
#include "parallel/executor.h"

#include <memory>

namespace kiloloop {

using parallel::Range;

/// What a frame's light is divided by: nothing, its own sum, or a number that comes with it.
enum class Flux : std::uint8_t { None, Summed, Given };

/// The calibration of each pixel, as `math/pixel.h` uses it.
struct PixelTerms {
    PixelTerms() = default;
    explicit PixelTerms(std::size_t pixels) : dark(pixels), weight(pixels, 1), reference(pixels) {}

    AlignedVector<float> dark;
    AlignedVector<float> weight;
    AlignedVector<float> reference;
};

/// Where frames, or their bands, appear.
struct FrameSource {
    PixelType type = PixelType::F32;
    /// The whole mapping, and where in it the slices lie.
    std::span<std::byte> memory;
    std::size_t firstSlice = 0;
    std::size_t sliceBytes = 0;
    /// Keeps `memory` mapped. Null where a GPU must not read it directly.
    std::shared_ptr<void> owner;

    const std::byte* slice(std::size_t index) const noexcept { return memory.data() + firstSlice + index * sliceBytes; }
};

/// All the arithmetic between a frame and its result. Nothing that it points to changes.
struct MvmSpec {
    std::shared_ptr<const Matrix> matrix;
    std::shared_ptr<const PixelTerms> pixels;
    double alpha = 1;
    Flux flux = Flux::None;
    /// Where this is not null, the matrix multiplies the centroids of the pixels. See `Backend::readsPixels`.
    std::shared_ptr<const SpotLayout> spots;

    /// Whether the product goes through the controller, and then through `modes` if there are any.
    bool control = false;
    std::shared_ptr<const Matrix> modes;
    unsigned bands = 1;
    FrameSource source;

    std::size_t outputs() const noexcept { return modes ? modes->rows() : matrix->rows(); }
    std::size_t bandColumns() const noexcept { return spots ? spots->widestBand : matrix->columns() / bands; }
};

/// A rectangle of a matrix.
struct Block {
    std::shared_ptr<const Matrix> matrix;
    Range rows;
    Range columns;
    /// Where this is not null, `columns` are places in it, and it names the matrix's own.
    std::shared_ptr<const std::vector<std::uint32_t>> columnOrder{};

    /// The part of a spec's matrix, or of its modes, that goes with these coefficients.
    static Block ofMatrix(const MvmSpec& spec, Range coefficients) {
        if (!spec.spots) return {spec.matrix, coefficients, parallel::upTo(spec.matrix->columns())};
        return {
            spec.matrix, coefficients, parallel::upTo(spec.spots->columns.size()), {spec.spots, &spec.spots->columns}};
    }
    static Block ofModes(const MvmSpec& spec, Range coefficients) {
        return {spec.modes, parallel::upTo(spec.modes->rows()), coefficients};
    }

    std::size_t columnAt(std::size_t place) const noexcept {
        return columnOrder ? (*columnOrder)[columns.begin + place] : columns.begin + place;
    }
    std::size_t height() const noexcept { return static_cast<std::size_t>(rows.size()); }
    std::size_t width() const noexcept { return static_cast<std::size_t>(columns.size()); }
    std::size_t columnBytes() const noexcept { return height() * sizeOf(matrix->precision()); }
    std::span<const float> rowScales() const { return matrix->rowScales().subspan(rows.begin, height()); }
};

} // namespace kiloloop
