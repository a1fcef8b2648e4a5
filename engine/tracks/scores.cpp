#include "tracks/scores.h"

#include <algorithm>
#include <map>
#include <set>

namespace kiloloop::tracks {
namespace {

constexpr int kElectron = 11;
constexpr float kFastMev = 5000;

bool belongs(const Particle& particle, std::size_t category) {
    const bool fast = particle.isLong && particle.momentumMev > kFastMev;
    const std::array<bool, kCategories.size()> member{particle.velo,
                                                      particle.isLong,
                                                      fast,
                                                      particle.isLong && particle.strange,
                                                      fast && particle.strange,
                                                      particle.isLong && particle.fromBeauty,
                                                      fast && particle.fromBeauty};
    return particle.code != kElectron && particle.code != -kElectron && member[category];
}

/// For each track, the particles that have more than 70% of its hits, the best first.
std::vector<std::vector<std::size_t>> matchTracks(const Collision& collision, const std::vector<Track>& found) {
    std::vector<std::set<std::size_t>> particlesOf(collision.hits());
    for (std::size_t particle = 0; particle < collision.particles.size(); ++particle) {
        for (const std::uint32_t hit : collision.particles[particle].hits) particlesOf[hit].insert(particle);
    }
    std::vector<std::vector<std::size_t>> matches;
    for (const Track& track : found) {
        std::map<std::size_t, std::size_t> shared;
        for (const std::uint32_t hit : track) {
            for (const std::size_t particle : particlesOf[hit]) ++shared[particle];
        }
        std::vector<std::size_t>& matched = matches.emplace_back();
        for (const auto& [particle, hits] : shared) {
            if (10 * hits > 7 * track.size()) matched.push_back(particle);
        }
        std::ranges::stable_sort(matched, std::greater{}, [&](std::size_t particle) { return shared[particle]; });
    }
    return matches;
}

} // namespace

std::vector<bool> Scores::add(const Collision& collision, const std::vector<Track>& found) {
    std::vector<bool> isGhost(found.size());
    if (!collision.hasTruth) return isGhost;
    const auto matches = matchTracks(collision, found);
    std::transform(matches.begin(), matches.end(), isGhost.begin(),
                   [](const auto& matched) { return matched.empty(); });
    ++events;
    tracks += found.size();
    ghosts += std::ranges::count(isGhost, true);
    for (std::size_t index = 0; index < categories.size(); ++index) {
        Category& category = categories[index];
        std::set<std::size_t> matchedAtAll;
        std::set<std::size_t> givenATrack;
        for (std::vector<std::size_t> matched : matches) {
            std::erase_if(matched,
                          [&](std::size_t particle) { return !belongs(collision.particles[particle], index); });
            matchedAtAll.insert(matched.begin(), matched.end());
            if (!matched.empty() && !givenATrack.insert(matched.front()).second) ++category.clones;
        }
        category.particles += std::ranges::count_if(collision.particles,
                                                    [&](const Particle& particle) { return belongs(particle, index); });
        category.found += matchedAtAll.size();
    }
    return isGhost;
}

} // namespace kiloloop::tracks
