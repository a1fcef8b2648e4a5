#pragma once

#include "tracks/collision.h"

namespace kiloloop::tracks {

/// Straight tracks from one vertex through the nominal detector, with scattering, lost hits and noise.
Collision toyCollision(std::uint64_t seed, std::size_t particles = 200);

} // namespace kiloloop::tracks
