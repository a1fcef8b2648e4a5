#pragma once

#include "controller/basis.h"

#include <optional>

/// Whether a new matrix or new modes mean what the old ones did. Files of other programs say nothing of that.
namespace kiloloop {

/// Of two stacks of images, compared one by one. Images that are all zeros in either are left out.
struct StackLikeness {
    /// The first image that is not the old one, give or take noise and a positive factor; 0 if the sizes differ.
    std::optional<std::size_t> firstUnlike;
    /// Whether every image is nearly the old one, but for such a factor.
    bool nearlySame = false;
    /// That factor, for each image.
    std::vector<double> factors;
};

StackLikeness compareMatrices(const Matrix& old, const Matrix& next);
StackLikeness compareModes(const Basis& old, const Basis& next);

/// Of the commands that two bases make from the same frames, whatever their modes.
struct CommandLikeness {
    double correlation = 0;
    /// The new commands' size, along the old ones.
    double factor = 1;
};

/// Uses frames that both bases can see, so one may have more modes than the other.
CommandLikeness compareCommands(const Basis& old, const Basis& next);

} // namespace kiloloop
