#pragma once

#include "controller/controller.h"

namespace kiloloop {

/// A mirror's shape, split so that a controller can go on from it with no jump. The frame thread captures the shape and
/// takes the result, and another thread does the projection in between, since that costs actuators x modes.
struct Takeover {
    explicit Takeover(std::size_t actuators) : shape(actuators), kept(actuators), modalShape(actuators) {}

    void project(const Controller& controller);

    /// Without the offset.
    std::vector<float> shape;
    /// Whether another program gave the mirror that shape. Its part outside the modes then replaces `kept`.
    bool foreign = false;
    /// What is to stay on the mirror until `zero`.
    std::vector<float> kept;

    /// The result: coefficients within their limits, and the shape that they make.
    std::vector<float> coefficients;
    std::vector<float> modalShape;
};

} // namespace kiloloop
