#pragma once

#include "calibration/bases/karhunen_loeve.h"
#include "stream/image_source.h"

namespace kiloloop {

/// Everything that a mirror can make without piston, as orthonormal surfaces over its pupil.
struct MirrorSurfaces {
    /// Either may be unset, but must otherwise have been read. Without influence functions, each actuator is one point.
    MirrorSurfaces(const ImageSource& actuatorMask, const ImageSource& influence, LinearAlgebra& algebra);

    Shape mirror;
    /// The cells that are real.
    std::vector<std::size_t> actuators;
    std::vector<GridPoint> pupil;
    /// A row for each surface: its value at each point of the pupil, and the command of each actuator that makes it.
    Dense<double> surfaces;
    Dense<double> commands;
};

} // namespace kiloloop
