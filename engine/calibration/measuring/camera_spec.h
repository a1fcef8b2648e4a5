#pragma once

#include "loop/building/calibration.h"

namespace kiloloop {

/// A sensor to measure through, and what is done to its frames.
struct CameraSpec {
    /// With the dark, pixel gain, mask and normalisation of `calibration`, as a loop would apply them. A stream with
    /// three axes is also taken for a ring where those images have the shape of one slice.
    static CameraSpec ofStream(const StreamFolder& folder, const std::string& name, Slicing slicing,
                               LoopSettings calibration);
    /// Those of a running loop.
    static std::vector<CameraSpec> ofLoop(const Calibration& calibration);

    std::string stream;
    Slicing slicing = Slicing::AsFlagged;
    std::shared_ptr<const SensorCalibration> calibration;
    SensorProvenance provenance;
};

} // namespace kiloloop
