#pragma once

#include "core/anywhere.h"

#include <cmath>
#include <cstdint>

/// Only operations that IEEE 754 rounds exactly, compiled without fusing, so that a CPU and a GPU agree to the last
/// bit.
namespace kiloloop::tracks {

/// An angle about the beam, with 65536 to the turn, so that differences wrap by themselves.
using Phi = std::uint16_t;

/// Hits nearer than this in z, in millimetres, are in one module.
inline constexpr float kThinnestGap = 4;

struct alignas(16) Hit {
    float x, y, z;
    /// The name of the track that has taken it.
    std::uint32_t owner;
};

/// Within 0.004 radians of the true angle, and rising with it, which is all that a search window needs.
KILOLOOP_ANYWHERE inline Phi phiOf(float x, float y) {
    const float along = (std::fabs(y) - std::fabs(x)) / (std::fabs(y) + std::fabs(x));
    // An eighth of a turn for `along` = 1. NaN, for a point on the beam or beyond all range, counts as 0.
    const float eighths = along >= -1 && along <= 1 ? along * (1.25F - 0.25F * along * along) : 0;
    const int inQuadrant = static_cast<int>(8192 * (1 + eighths));
    const int inHalf = x < 0 ? 32768 - inQuadrant : inQuadrant;
    return static_cast<Phi>(y < 0 ? -inHalf : inHalf);
}

/// Such a particle would leave the detector before it met a third module.
KILOLOOP_ANYWHERE inline bool tooSteep(const Hit& a, const Hit& b) {
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) > 1.2F * (a.z - b.z) * (a.z - b.z);
}

/// Through two hits, and onwards from the second.
class Line {
public:
    KILOLOOP_ANYWHERE Line(const Hit& from, const Hit& to) : m_at(to) {
        const float perZ = 1 / (to.z - from.z);
        m_slopeX = (to.x - from.x) * perZ;
        m_slopeY = (to.y - from.y) * perZ;
    }

    KILOLOOP_ANYWHERE float xAt(float z) const { return m_at.x + m_slopeX * (z - m_at.z); }
    KILOLOOP_ANYWHERE float yAt(float z) const { return m_at.y + m_slopeY * (z - m_at.z); }
    KILOLOOP_ANYWHERE float squaredSlope() const { return m_slopeX * m_slopeX + m_slopeY * m_slopeY; }
    KILOLOOP_ANYWHERE float reach(float z) const { return z - m_at.z; }

    /// At the hit's own z.
    KILOLOOP_ANYWHERE float squaredMiss(const Hit& hit) const {
        const float dx = xAt(hit.z) - hit.x;
        const float dy = yAt(hit.z) - hit.y;
        return dx * dx + dy * dy;
    }

    /// Whether the hit lies further on, and on the same side of the beam. Two particles that leave a vertex back to
    /// back lie on one line too.
    KILOLOOP_ANYWHERE bool leadsTo(const Hit& hit) const {
        return hit.z < m_at.z - kThinnestGap && hit.x * m_at.x + hit.y * m_at.y > 0;
    }

    /// Its closest approach to the beam.
    KILOLOOP_ANYWHERE float impact() const {
        return std::fabs(m_at.x * m_slopeY - m_at.y * m_slopeX) / std::sqrt(squaredSlope() + 1e-12F);
    }

private:
    Hit m_at;
    float m_slopeX;
    float m_slopeY;
};

} // namespace kiloloop::tracks
