#pragma once

#include "tracks/phi_index.h"

#include <cstring>

namespace kiloloop::tracks {

/// What one sweep through the layers accepts. Lengths are millimetres.
struct SweepRules {
    /// A hit may miss a line by the root of `floor + reach^2 (scatter + steepScatter slope^2)`: steep tracks are slow.
    float floor, scatter, steepScatter;
    /// A miss costs its share of that. A seed pays this too, for each millimetre by which it misses the beam.
    float impactCost;
    /// The most that a seed which never grows may cost, and still be a track.
    float tripletCost;
    /// Above 0, a middle hit tries that many partners, however far round the beam; otherwise those at its own phi.
    int partners;
    Phi window;
    /// Whether a seed may step over a layer, or have two hits in one.
    bool irregular;
};

/// Counts that the whole team shares.
struct Tallies {
    std::uint32_t live[2];
    std::uint32_t triplets;
    std::uint32_t tracks;
};

/// One sweep of search by triplet (Campora, Neufeld and Riscos, J. Comput. Sci. 54, 2021), with the changes of
/// docs/tracks.md. Tracks bid for hits and the lowest bid wins, so no result depends on the order in which threads run.
template <typename Team>
class Sweep {
public:
    KILOLOOP_ANYWHERE Sweep(const Team& team, const PhiIndex& index, const Workspace& space, Tallies& tallies,
                            const SweepRules& rules)
        : m_team(team), m_index(index), m_space(space), m_tallies(tallies), m_rules(rules) {}

    KILOLOOP_ANYWHERE void run(std::uint32_t* trackOfHit) const {
        m_team.forEach(0, 1, [&](std::uint32_t) { m_tallies = {.tracks = m_tallies.tracks}; });
        m_team.meet();
        for (std::uint32_t layer = m_index.layers() < 3 ? 0 : m_index.layers() - 2; layer-- > 0;) {
            askForHits(layer);
            takeHits(layer);
            seed(layer);
        }
        keepTriplets();
        publish(trackOfHit);
    }

private:
    /// What an irregular seed pays, and a candidate with only three hits when it bids against a proven track.
    static constexpr float kHandicap = 0.15F;

    struct Match {
        std::uint32_t hit = kNone;
        float cost = 1;
    };

    KILOLOOP_ANYWHERE bool free(std::uint32_t hit) const { return m_space.owners[hit] == kNone; }
    KILOLOOP_ANYWHERE bool won(std::uint32_t hit, std::uint32_t name) const {
        return static_cast<std::uint32_t>(m_space.bids[hit]) == name;
    }

    KILOLOOP_ANYWHERE void bid(std::uint32_t hit, float cost, std::uint32_t name) const {
        std::uint32_t bits = 0; // Those of a positive float rise with it.
        memcpy(&bits, &cost, sizeof bits);
        m_team.lower(m_space.bids[hit], std::uint64_t{bits} << 32 | name);
    }

    KILOLOOP_ANYWHERE bool seedIsFree(const Candidate& track, std::uint32_t name) const {
        return free(track.seedFirst) && free(name) && free(track.seedLast);
    }

    KILOLOOP_ANYWHERE void bidForSeed(const Candidate& track, std::uint32_t name, float cost) const {
        for (const std::uint32_t hit : {track.seedFirst, name, track.seedLast}) bid(hit, cost, name);
    }

    /// All three hits, or none.
    KILOLOOP_ANYWHERE bool takeSeed(const Candidate& track, std::uint32_t name) const {
        if (!won(track.seedFirst, name) || !won(name, name) || !won(track.seedLast, name)) return false;
        m_space.owners[track.seedFirst] = m_space.owners[name] = m_space.owners[track.seedLast] = name;
        return true;
    }

    /// The candidates that look into a layer are listed while the layer before is searched.
    KILOLOOP_ANYWHERE std::uint32_t* liveAt(std::uint32_t layer) const {
        return layer % 2 == 0 ? m_space.live : m_space.nextLive;
    }
    KILOLOOP_ANYWHERE void keepAlive(std::uint32_t name, std::uint32_t layer) const {
        liveAt(layer + 1)[m_team.add(m_tallies.live[(layer + 1) % 2])] = name;
    }

    template <typename Action>
    KILOLOOP_ANYWHERE void forEachLive(std::uint32_t layer, const Action& act) const {
        m_team.forEach(0, m_tallies.live[layer % 2],
                       [&](std::uint32_t i) { act(m_space.candidates[liveAt(layer)[i]], liveAt(layer)[i]); });
    }

    KILOLOOP_ANYWHERE Match nearest(const Line& line, std::uint32_t layer) const {
        const float z = m_index.z(layer);
        const float scatter =
            m_rules.scatter + m_rules.steepScatter * (line.squaredSlope() < 1 ? line.squaredSlope() : 1);
        Match best;
        m_index.forEachWithin(layer, phiOf(line.xAt(z), line.yAt(z)), m_rules.window, [&](std::uint32_t hit) {
            const Hit& at = m_space.hits[hit];
            const float miss = line.squaredMiss(at);
            const float allowed = m_rules.floor + scatter * line.reach(at.z) * line.reach(at.z);
            if (miss < best.cost * allowed && free(hit) && line.leadsTo(at)) best = {hit, miss / allowed};
        });
        return best;
    }

    KILOLOOP_ANYWHERE void askForHits(std::uint32_t layer) const {
        m_team.forEach(0, 1, [&](std::uint32_t) { m_tallies.live[(layer + 1) % 2] = 0; });
        forEachLive(layer, [&](Candidate& track, std::uint32_t name) {
            const bool whole = track.confirmed != 0 || seedIsFree(track, name);
            const Match match =
                whole ? nearest({m_space.hits[track.beforeLast], m_space.hits[track.last]}, layer) : Match{};
            track.wanted = match.hit;
            if (match.hit == kNone) return;
            const float cost = track.confirmed != 0 ? match.cost : match.cost + track.seedCost + kHandicap;
            bid(match.hit, cost, name);
            if (track.confirmed == 0) bidForSeed(track, name, cost);
        });
        m_team.meet();
    }

    KILOLOOP_ANYWHERE void takeHits(std::uint32_t layer) const {
        forEachLive(layer, [&](Candidate& track, std::uint32_t name) {
            const bool grows =
                track.wanted != kNone && won(track.wanted, name) && (track.confirmed != 0 || takeSeed(track, name));
            if (grows) {
                m_space.owners[track.wanted] = name;
                track.beforeLast = track.last;
                track.last = track.wanted;
                track.confirmed = 1;
            }
            track.misses = grows ? 0 : track.misses + 1;
            if (track.misses < 2) keepAlive(name, layer);
        });
        m_team.meet();
        // The bids of those who lost must not stand in the way of later ones.
        forEachLive(layer, [&](const Candidate& track, std::uint32_t name) {
            if (track.wanted == kNone || track.misses == 0) return;
            for (const std::uint32_t hit : {track.seedFirst, name, track.seedLast, track.wanted})
                m_team.store(m_space.bids[hit], kNoBid);
        });
    }

    /// Keeps in `best` the cheapest triplet of a hit of layer `above`, the middle hit, and one of layer `below`.
    KILOLOOP_ANYWHERE void trySeeds(std::uint32_t middle, std::uint32_t above, std::uint32_t below, float handicap,
                                    Candidate& best) const {
        const Hit at = m_space.hits[middle];
        int tried = 0;
        const auto tryPartner = [&](std::uint32_t first) {
            if (!free(first) || !(m_space.hits[first].z > at.z + kThinnestGap)) return true;
            if (tooSteep(m_space.hits[first], at)) return ++tried < m_rules.partners;
            const Line line{m_space.hits[first], at};
            const float paid = handicap + m_rules.impactCost * line.impact();
            if (paid < best.seedCost) {
                const Match match = nearest(line, below);
                if (match.hit != kNone && paid + match.cost < best.seedCost)
                    best = {first, match.hit, middle, match.hit, kNone, paid + match.cost, 0, 0};
            }
            return ++tried < m_rules.partners;
        };
        if (m_rules.partners > 0) m_index.spreadFrom(above, phiOf(at.x, at.y), tryPartner);
        if (m_rules.partners == 0) m_index.forEachWithin(above, phiOf(at.x, at.y), m_rules.window, tryPartner);
    }

    KILOLOOP_ANYWHERE void seed(std::uint32_t layer) const {
        m_team.forEach(m_index.begin(layer + 1), m_index.end(layer + 1), [&](std::uint32_t middle) {
            if (!free(middle)) return;
            Candidate best{.seedFirst = kNone, .seedCost = 1};
            // The plain form; then with a gap above or below; then with two hits in the middle layer.
            for (std::uint32_t form = 0; form < (m_rules.irregular ? 5U : 1U); ++form) {
                const std::uint32_t above = form == 1 ? layer + 3 : form == 3 ? layer + 1 : layer + 2;
                const std::uint32_t below = form == 2 ? layer - 1 : form == 4 ? layer + 1 : layer;
                if (above < m_index.layers() && below < m_index.layers())
                    trySeeds(middle, above, below, form == 0 ? 0 : form < 3 ? 2 * kHandicap : kHandicap, best);
            }
            if (best.seedFirst == kNone) return;
            m_space.candidates[middle] = best;
            m_space.triplets[m_team.add(m_tallies.triplets)] = middle;
            keepAlive(middle, layer);
        });
        m_team.meet();
    }

    /// A seed that never found a fourth hit is a track only if it is straight and nobody has a better use for its hits.
    KILOLOOP_ANYWHERE void keepTriplets() const {
        const auto forEachSeed = [&](const auto& act) {
            m_team.forEach(0, m_tallies.triplets, [&](std::uint32_t i) {
                const Candidate& track = m_space.candidates[m_space.triplets[i]];
                if (track.confirmed == 0 && track.seedCost < m_rules.tripletCost) act(track, m_space.triplets[i]);
            });
            m_team.meet();
        };
        forEachSeed([&](const Candidate& track, std::uint32_t name) {
            if (seedIsFree(track, name)) bidForSeed(track, name, track.seedCost);
        });
        forEachSeed([&](const Candidate& track, std::uint32_t name) { takeSeed(track, name); });
    }

    KILOLOOP_ANYWHERE void publish(std::uint32_t* trackOfHit) const {
        for (std::uint32_t layer = 0; layer < m_index.layers(); ++layer) {
            m_team.forEach(m_index.begin(layer), m_index.end(layer), [&](std::uint32_t hit) {
                if (free(hit)) return;
                trackOfHit[m_space.hits[hit].place] = m_space.hits[m_space.owners[hit]].place;
                if (m_space.owners[hit] == hit) m_team.add(m_tallies.tracks);
            });
        }
        m_team.meet();
    }

    const Team& m_team;
    const PhiIndex& m_index;
    const Workspace& m_space;
    Tallies& m_tallies;
    SweepRules m_rules;
};

inline constexpr int kSweeps = 3;

/// The plainest tracks go first. With their hits gone, a looser search finds few ghosts among what is left.
KILOLOOP_ANYWHERE constexpr SweepRules rulesOfSweep(int sweep) {
    if (sweep == 0) return {0.02F, 2e-5F, 3e-4F, 0.2F, 0.2F, 0, 200, false};  // Straight, and from the beam.
    if (sweep == 1) return {0.05F, 4e-5F, 3e-4F, 0.01F, 0.3F, 6, 600, false}; // Straight, from anywhere.
    return {0.08F, 1e-4F, 3e-3F, 0.3F, 0.6F, 0, 300, true}; // From the beam, but scattered or incomplete.
}

template <typename Team>
KILOLOOP_ANYWHERE void searchEvent(const Team& team, const BatchView& batch, std::uint32_t event,
                                   const Workspace& space, Tallies& tallies) {
    const EventSpan span = batch.spans[event];
    const Layer* layers = batch.layers + span.firstLayer;
    std::uint32_t* trackOfHit = batch.trackOfHit + span.firstHit;
    team.forEach(0, layers[span.layers].firstHit, [&](std::uint32_t place) { trackOfHit[place] = kNone; });
    team.forEach(0, 1, [&](std::uint32_t) { tallies = {}; });
    const PhiIndex index{layers, span.layers, space};
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
        index.build(team, batch.points + span.firstHit, trackOfHit);
        Sweep{team, index, space, tallies, rulesOfSweep(sweep)}.run(trackOfHit);
    }
    team.forEach(0, 1, [&](std::uint32_t) { batch.trackCounts[event] = tallies.tracks; });
}

} // namespace kiloloop::tracks
