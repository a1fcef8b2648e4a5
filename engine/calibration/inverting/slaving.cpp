#include "calibration/inverting/slaving.h"
#include "calibration/geometry.h"
#include "core/error.h"

namespace kiloloop {

void requireGeometryToSlave(const Shape& mirror) {
    if (!hasGeometry(mirror))
        throw SetupError{"Slaving needs to know where the actuators lie.",
                         "Give --actuators as an image of the mirror."};
}

Slaving::Slaving(const Shape& mirror, std::span<const std::size_t> inside, std::span<const std::size_t> real)
    : m_cells(mirror.elements()), m_inside(inside.begin(), inside.end()) {
    requireGeometryToSlave(mirror);
    const std::vector<GridPoint> masters = pointsOf(inside, mirror);
    for (const std::size_t cell : real) {
        if (std::ranges::binary_search(inside, cell)) continue;
        const GridPoint at = pointsOf({&cell, 1}, mirror)[0];
        Slave slave{cell};
        int nearest = 2; // A diagonal neighbour, if there is none in x or y.
        for (std::size_t i = 0; i < masters.size(); ++i) {
            if (std::abs(masters[i].x - at.x) > 1 || std::abs(masters[i].y - at.y) > 1) continue;
            const int distance = std::abs(masters[i].x - at.x) + std::abs(masters[i].y - at.y);
            if (distance < nearest) slave.masters.clear();
            if (distance <= nearest) slave.masters.push_back(i);
            nearest = std::min(nearest, distance);
        }
        if (!slave.masters.empty()) m_slaves.push_back(std::move(slave));
    }
}

void Slaving::apply(std::span<float> stack) const {
    for (std::size_t first = 0; first < stack.size() && !m_slaves.empty(); first += m_cells) {
        for (const Slave& slave : m_slaves) {
            float sum = 0;
            for (const std::size_t master : slave.masters) sum += stack[first + m_inside[master]];
            stack[first + slave.cell] = sum / static_cast<float>(slave.masters.size());
        }
    }
}

} // namespace kiloloop
