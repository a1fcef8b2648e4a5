#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace kiloloop::tracks {

/// Places in a collision's hits, from high z to low.
using Track = std::vector<std::uint32_t>;

struct Particle {
    int code = 0; // PDG
    float momentumMev = 0;
    bool velo = false;
    bool isLong = false;
    bool strange = false;
    bool fromBeauty = false;
    std::vector<std::uint32_t> hits;
};

/// One event: the hits that a bunch crossing left in the detector's modules. Lengths are millimetres.
struct Collision {
    static constexpr std::size_t kMaxHits = 1'000'000;
    static constexpr std::size_t kMaxModules = 4096;

    std::size_t hits() const { return ids.size(); }
    std::size_t modules() const { return moduleStarts.size() - 1; }
    std::size_t moduleOf(std::uint32_t hit) const;

    /// Module m has the hits from element m to element m + 1.
    std::vector<std::uint32_t> moduleStarts{0};
    std::vector<std::uint32_t> ids;
    std::vector<float> x, y, z;
    bool hasTruth = false;
    std::vector<Particle> particles;
};

/// In the text format of docs/tracks.md.
std::string formatTracks(const Collision& collision, const std::vector<Track>& tracks);

} // namespace kiloloop::tracks
