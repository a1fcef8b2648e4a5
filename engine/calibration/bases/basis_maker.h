#pragma once

#include "core/progress.h"
#include "stream/image_source.h"
#include <array>

namespace kiloloop {

struct BasisRequest {
    enum class Kind : std::uint8_t { KarhunenLoeve, Zernike, Fourier };
    static constexpr std::array<std::string_view, 3> kKindNames{"kl", "zernike", "fourier"};

    Kind kind = Kind::KarhunenLoeve;
    /// One of these two is needed.
    ImageSource actuators;
    ImageSource influence;
    /// Nothing for as many as the mirror can make.
    std::optional<std::size_t> count;
};

/// A stack of commands in the mirror's shape, low orders first, that are orthonormal and without piston. With influence
/// functions, it is the surfaces that they make over the pupil that are so.
Image makeBasis(const StreamFolder& folder, BasisRequest request, const Progress& progress);

} // namespace kiloloop
