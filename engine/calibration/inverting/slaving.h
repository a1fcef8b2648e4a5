#pragma once

#include "image/shape.h"
#include <span>
#include <vector>

namespace kiloloop {

void requireGeometryToSlave(const Shape& mirror);

/// Has each actuator just outside a mask take the mean of its nearest neighbours inside. Left at rest, it would bend
/// the edge of the pupil.
class Slaving {
public:
    Slaving() = default;
    /// `inside` are the cells that are controlled, and `real` those that may move at all.
    Slaving(const Shape& mirror, std::span<const std::size_t> inside, std::span<const std::size_t> real);

    struct Slave {
        std::size_t cell = 0;
        /// Places in `inside`.
        std::vector<std::size_t> masters;
    };

    std::span<const Slave> slaves() const { return m_slaves; }
    /// To each image of a stack of the mirror's shapes.
    void apply(std::span<float> stack) const;

private:
    std::size_t m_cells = 1;
    std::vector<std::size_t> m_inside;
    std::vector<Slave> m_slaves;
};

} // namespace kiloloop
