#pragma once

#include "calibration/algebra/linear_algebra.h"
#include "calibration/inverting/slaving.h"
#include "stream/image_source.h"

namespace kiloloop {

struct InversionInputs {
    /// Reads those images that have not been read.
    void load(const StreamFolder& folder);

    ImageSource response;
    /// Pixels and actuators at 0 in these are left out.
    ImageSource mask;
    ImageSource actuators;
    /// Whether to find the pixels, and the actuators, from the response instead of a mask.
    bool findMask = false;
    bool findActuators = false;
    /// The basis to control; otherwise the response's own.
    ImageSource modes;
    /// Whether the response was measured on those modes, where neither its header nor its size shows that.
    std::optional<bool> modal;
    bool slave = false;
};

/// The response of each thing that is to be controlled, which is an actuator with its slaves or else a given mode, in
/// the sensor's values that are in use.
struct MaskedResponse {
    /// The images of `inputs` must have been read.
    MaskedResponse(const InversionInputs& inputs, LinearAlgebra& algebra);

    /// A doubt about how the response was read; usually empty.
    std::string note;
    Provenance header;
    Shape sensor;
    Shape mirror;
    std::vector<std::size_t> pixels;
    std::vector<std::size_t> actuators;
    Slaving slaving;
    /// As they will be applied, masked and slaved.
    std::optional<Image> modes;
    RowsView rows;

private:
    /// For a response that was measured on the actuators.
    void chooseActuators(const InversionInputs& inputs);
    void gatherActuators(const InversionInputs& inputs);
    void projectOnModes(LinearAlgebra& algebra);
    void keep(Dense<float> gathered);

    /// What `rows` lie in: the response itself, if all of it is in use.
    std::shared_ptr<const void> m_storage;
};

} // namespace kiloloop
