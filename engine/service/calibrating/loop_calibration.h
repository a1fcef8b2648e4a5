#pragma once

#include "calibration/bases/basis_maker.h"
#include "calibration/readback.h"
#include "loop/loop.h"

namespace kiloloop {

struct CalibrateOptions {
    /// The mirror is the loop's output.
    PokeLimits limits;
    ResponseOptions response;
    /// The basis to control is these modes, or else one made as `basis` says, or else the response's own.
    ImageSource modes;
    std::optional<BasisRequest> basis;
    std::optional<double> cut;
    std::optional<double> regularization;
    bool slave = false;
};

/// All that calibrating a loop finds. Making it changes nothing in the loop, and leaves the mirror as it was.
struct LoopCalibration {
    LoopCalibration(const StreamFolder& folder, const Calibration& loop, CalibrateOptions options,
                    const Progress& progress);

    /// Puts it into a loop's settings, with `name` giving each image its source. Returns the keys that it had to drop.
    using Namer = std::function<ImageSource(const std::string& name, const std::shared_ptr<const Image>& image)>;
    std::vector<std::string> putInto(LoopSettings& settings, const Namer& name) const;

    std::size_t modeCount() const { return modes->shape.axes().back(); }

    Response response;
    /// For each sensor: the one that was taken for it, or null.
    std::vector<std::shared_ptr<const Image>> references;
    std::shared_ptr<const Image> matrix;
    std::shared_ptr<const Image> modes;
    /// The sensor's values and the actuators that are in use.
    Image mask;
    Image actuators;
    std::vector<float> singularValues;
    Damping damping;
    std::vector<Readback> readbacks;
};

} // namespace kiloloop
