#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kiloloop {

/// Which of the four stages a loop has, and of what sort.
struct Stages {
    /// What the sensor makes of a frame. With `Either`, a sensor finds centroids if it has a grid of lenslets.
    enum class Sensing : std::uint8_t { Pixels, Centroids, Either, Channels };
    /// Whether the images of the matrix are its rows, which measure coefficients, or its columns, which they weigh.
    enum class Reconstruction : std::uint8_t { None, ToCoefficients, ToMap };

    /// A mirror with channels is the last stage alone.
    constexpr bool sumsChannels() const { return sensing == Sensing::Channels; }
    constexpr bool mayFindCentroids() const { return sensing == Sensing::Centroids || sensing == Sensing::Either; }
    constexpr bool multiplies() const { return reconstruction != Reconstruction::None; }
    constexpr bool expands() const { return reconstruction == Reconstruction::ToMap; }

    Sensing sensing;
    Reconstruction reconstruction;
    /// With a controller, the output is a mirror and has interlocks. Without one, it is a plain stream.
    bool controller;
};

/// A configuration's `kind` is a preset of stages. Nothing that runs a loop knows of it.
enum class LoopKind : std::uint8_t { Extract, Expand, Control, Slopes, Mirror };
inline constexpr std::array<std::string_view, 5> kLoopKindNames{"extract", "expand", "control", "slopes", "mirror"};

constexpr std::string_view nameOf(LoopKind kind) {
    return kLoopKindNames[static_cast<std::size_t>(kind)];
}

constexpr Stages stagesOf(LoopKind kind) {
    using enum Stages::Sensing;
    using enum Stages::Reconstruction;
    constexpr std::array<Stages, kLoopKindNames.size()> kPresets{{{Either, ToCoefficients, false},
                                                                  {Pixels, ToMap, false},
                                                                  {Either, ToCoefficients, true},
                                                                  {Centroids, None, false},
                                                                  {Channels, None, false}}};
    return kPresets[static_cast<std::size_t>(kind)];
}

} // namespace kiloloop
