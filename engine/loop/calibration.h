#pragma once

#include "controller/basis.h"
#include "loop/settings.h"
#include "mirror/mirror_drive.h"

namespace kiloloop {

/// What a loop knows of its input.
struct InputFormat {
    /// Of the whole frame, also where it comes in bands.
    Shape shape;
    PixelType type = PixelType::F32;
    Slicing slicing = Slicing::AsFlagged;
    /// For a stream with three axes and no flag, which may be a ring of milk's or one frame: the shape of a slice.
    std::optional<Shape> slice;

    /// Throws if the stream cannot be this loop's input.
    static InputFormat of(const Stream& stream, const Wiring& wiring);
    /// Settles that question, by what the images of `settings` fit.
    InputFormat resolvedFor(const LoopSettings& settings) const;
};

/// Everything that a loop's arithmetic needs, checked and in its final form. It never changes.
struct Calibration {
    /// Every image in `settings` must have been read. Without an input, its shape is guessed from them.
    /// What is still right in `before`, which may be null, is shared with it.
    Calibration(LoopSettings settings, std::optional<InputFormat> input, const Calibration* before);

    bool control() const noexcept { return settings.wiring.kind == LoopKind::Control; }
    DriveLimits driveLimits() const noexcept;
    /// For any mode: those past the last count as the last.
    bool hasNegativeGain(std::size_t mode) const { return negativeGains[std::min(mode, negativeGains.size() - 1)]; }

    LoopSettings settings;
    /// How the input is to be read.
    Slicing slicing = Slicing::AsFlagged;
    Shape pixelShape;
    Shape outputShape;
    /// Lacks only its source. For `slopes` it has no matrix.
    MvmSpec spec;
    Bounds stroke;

    /// For `control`: each mode's gain and limit, and the basis, whose halves `spec` points to.
    std::vector<ModeTerms> modeTerms;
    std::shared_ptr<const Basis> basis;
    /// The sign of each mode's gain, active or not. A gain of 0 keeps the sign that it had.
    std::vector<bool> negativeGains;

    /// For `slopes`: 1 for each subaperture in use, and what is added to each slope.
    std::vector<float> valid;
    std::vector<float> slopeReference;

private:
    void arrangeMatrix(const std::optional<InputFormat>& input, const Calibration* before);
    void arrangeControl(const Calibration* before);
    void arrangeSlopes(const std::optional<InputFormat>& input);
};

} // namespace kiloloop
