#include "tracks/toy_collision.h"

#include "core/random.h"

#include <cmath>
#include <numbers>

namespace kiloloop::tracks {
namespace {

std::vector<float> nominalModules() {
    std::vector<float> z;
    const auto add = [&](float first, int count) {
        for (int i = 0; i < count; ++i) z.push_back(first + 12.5F * static_cast<float>(i));
    };
    add(-287.5, 8);
    add(-137.5, 2);
    add(-62.5, 28);
    for (const float first : {312.5, 387.5, 487.5, 587.5, 637.5, 687.5, 737.5}) add(first, 2);
    return z;
}

/// The two halves meet along a line, and leave a hole for the beam.
bool inSensor(std::size_t module, float x, float y) {
    const float radius = std::hypot(x, y);
    return radius > 5.1F && radius < 45 && (module % 2 == 0 ? x - y : y - x) < 0.3F;
}

struct ToyPath {
    float z, x, y, slopeX, slopeY, kick;
};

} // namespace

Collision toyCollision(std::uint64_t seed, std::size_t particles) {
    constexpr float kResolution = 0.012F;
    std::uint64_t draw = randomSequence(seed);
    const auto uniform = [&] { return randomUniform(draw++); };
    const auto normal = [&] { return randomNormal(draw++); };
    const float vertex = 40 * normal();
    Collision collision{.hasTruth = true};
    std::vector<ToyPath> paths;
    for (std::size_t i = 0; i < particles; ++i) {
        const float slope = 1 / std::sinh(3.2F + 1.4F * uniform()) * (i % 3 == 0 ? -1.0F : 1.0F);
        const float phi = std::numbers::pi_v<float> * uniform();
        const float momentum = 400 * std::exp(0.6F * normal()) / std::abs(slope);
        paths.push_back({vertex, 0, 0, slope * std::cos(phi), slope * std::sin(phi), 1.2F / momentum});
        collision.particles.push_back({.code = 211, .momentumMev = momentum, .isLong = i % 3 == 1});
    }
    const auto addHit = [&](float x, float y, float z) {
        collision.ids.push_back(static_cast<std::uint32_t>(collision.hits()));
        collision.x.push_back(x);
        collision.y.push_back(y);
        collision.z.push_back(z);
        return collision.ids.back();
    };
    for (const float z : nominalModules()) {
        for (std::size_t i = 0; i < particles; ++i) {
            ToyPath& path = paths[i];
            const float x = path.x + path.slopeX * (z - path.z);
            const float y = path.y + path.slopeY * (z - path.z);
            if ((i % 3 == 0) != (z < vertex) || !inSensor(collision.modules(), x, y)) continue;
            path = {z, x, y, path.slopeX + path.kick * normal(), path.slopeY + path.kick * normal(), path.kick};
            const std::array error{kResolution * normal(), kResolution * normal()};
            if (uniform() < 0.98F) collision.particles[i].hits.push_back(addHit(x + error[0], y + error[1], z));
        }
        for (std::size_t noise = 0; noise < particles / 30; ++noise) {
            const std::array place{40 * uniform(), 40 * uniform()};
            if (inSensor(collision.modules(), place[0], place[1])) addHit(place[0], place[1], z);
        }
        collision.moduleStarts.push_back(static_cast<std::uint32_t>(collision.hits()));
    }
    std::erase_if(collision.particles, [](const Particle& particle) { return particle.hits.size() < 3; });
    for (Particle& particle : collision.particles) particle.velo = true;
    return collision;
}

} // namespace kiloloop::tracks
