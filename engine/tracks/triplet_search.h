#pragma once

#include "tracks/matcher.h"

#include <cstring>

namespace kiloloop::tracks {

/// One sweep of search by triplet (Campora, Neufeld and Riscos, J. Comput. Sci. 54, 2021), with the changes of
/// docs/tracks.md. Tracks bid for hits and the lowest bid wins, so no result depends on the order in which threads run.
template <typename ThreadGroup>
class Sweep {
public:
    KILOLOOP_ANYWHERE Sweep(const ThreadGroup& group, const PhiIndex& index, GroupState& state, const SweepRules& rules)
        : m_group(group), m_index(index), m_state(state), m_space(state.space), m_rules(rules),
          m_matcher(index, rules) {}

    KILOLOOP_ANYWHERE void run(std::uint32_t* trackOfHit) const {
        if (m_index.layers() < 3) return;
        if (m_rules.seedsFirst) seedAllLayers();
        for (std::uint32_t layer = m_index.layers() - 2; layer-- > 0;) {
            askForHits(layer);
            m_group.meet();
            takeHits(layer);
            if (!m_rules.seedsFirst) m_group.meet();
            startTracks(layer);
            m_group.meet();
        }
        keepTriplets();
        publish(trackOfHit);
    }

private:
    /// Steps count down, so that the bids of those who lost earlier stand in nobody's way.
    struct Bid {
        KILOLOOP_ANYWHERE Bid(std::uint32_t step, float cost, std::uint32_t name) {
            std::uint32_t bits = 0; // Those of a positive float rise with it.
            memcpy(&bits, &cost, sizeof bits);
            word = (std::uint64_t{step} << 32 | bits) << kNameBits | name;
        }

        std::uint64_t word;
    };

    KILOLOOP_ANYWHERE bool free(std::uint32_t hit) const { return m_index[hit].owner == kNone; }
    KILOLOOP_ANYWHERE void offer(Bid bid, std::uint32_t hit) const { m_group.lower(m_space.bids[hit], bid.word); }
    KILOLOOP_ANYWHERE bool won(std::uint32_t name, std::uint32_t hit) const {
        return (m_space.bids[hit] & ((1U << kNameBits) - 1)) == name;
    }

    KILOLOOP_ANYWHERE bool seedIsFree(const Candidate& track) const {
        return free(track.earlier) && free(track.name) && free(track.last);
    }

    KILOLOOP_ANYWHERE void offerForSeed(Bid bid, const Candidate& track) const {
        offer(bid, track.earlier);
        offer(bid, track.name);
        offer(bid, track.last);
    }

    /// All three hits, or none.
    KILOLOOP_ANYWHERE bool takeSeed(const Candidate& track) const {
        // Read together, since each is a trip to a GPU's L2.
        const bool first = won(track.name, track.earlier);
        const bool middle = won(track.name, track.name);
        const bool last = won(track.name, track.last);
        if (!(first && middle && last)) return false;
        m_index[track.earlier].owner = m_index[track.name].owner = m_index[track.last].owner = track.name;
        return true;
    }

    KILOLOOP_ANYWHERE static Candidate candidateOf(std::uint32_t middle, const Seed& seed) {
        return {middle, seed.first, seed.last, kNone, seed.cost, false, false};
    }

    /// The candidates that look into a layer are listed while the layer before is searched.
    KILOLOOP_ANYWHERE Candidate* liveAt(std::uint32_t layer) const {
        return layer % 2 == 0 ? m_space.live : m_space.nextLive;
    }
    KILOLOOP_ANYWHERE void keepAlive(const Candidate& track, std::uint32_t layer) const {
        liveAt(layer + 1)[m_group.add(m_state.live[(layer + 1) % 2])] = track;
    }

    KILOLOOP_ANYWHERE void askForHits(std::uint32_t layer) const {
        m_group.forEach(0, 1, [&](std::uint32_t) { m_state.live[(layer + 1) % 2] = 0; });
        m_group.forEach(0, m_state.live[layer % 2], [&](std::uint32_t i) {
            const Candidate track = liveAt(layer)[i];
            if (!track.confirmed && !seedIsFree(track)) return;
            const Line line{m_index[track.confirmed ? track.earlier : track.name], m_index[track.last]};
            const Match match = m_matcher.nearest(line, layer);
            if (match.hit == kNone) return;
            liveAt(layer)[i].wanted = match.hit;
            const Bid bid{layer + 1, track.confirmed ? match.cost : match.cost + track.seedCost + kHandicap,
                          track.name};
            offer(bid, match.hit);
            if (!track.confirmed) offerForSeed(bid, track);
        });
    }

    KILOLOOP_ANYWHERE void takeHits(std::uint32_t layer) const {
        m_group.forEach(0, m_state.live[layer % 2], [&](std::uint32_t i) {
            Candidate track = liveAt(layer)[i];
            if (track.wanted != kNone && won(track.name, track.wanted) && (track.confirmed || takeSeed(track))) {
                m_index[track.wanted].owner = track.name;
                track = {track.name, track.last, track.wanted, kNone, track.seedCost, false, true};
            } else if (track.missed) {
                return;
            } else {
                track.wanted = kNone;
                track.missed = true;
            }
            keepAlive(track, layer);
        });
    }

    KILOLOOP_ANYWHERE void seedAllLayers() const {
        std::uint32_t layer = 1;
        m_group.forEach(m_index.begin(1), m_index.end(m_index.layers() - 2), [&](std::uint32_t middle) {
            while (middle >= m_index.end(layer)) ++layer;
            m_space.seeds[middle] = m_matcher.bestSeed(m_index[middle], layer);
        });
        m_group.meet();
    }

    /// From the seeds that end in this layer.
    KILOLOOP_ANYWHERE void startTracks(std::uint32_t layer) const {
        m_group.forEach(m_index.begin(layer + 1), m_index.end(layer + 1), [&](std::uint32_t middle) {
            Seed seed;
            if (m_rules.seedsFirst) {
                seed = m_space.seeds[middle];
            } else if (const Hit hit = m_index[middle]; hit.owner == kNone) {
                m_space.seeds[middle] = seed = m_matcher.bestSeed(hit, layer + 1);
            }
            if (seed.first != kNone) keepAlive(candidateOf(middle, seed), layer);
        });
    }

    /// A seed that never found a fourth hit is a track only if it is straight and nobody has a better use for its hits.
    KILOLOOP_ANYWHERE void keepTriplets() const {
        const auto forEachStraight = [&](const auto& act) {
            m_group.forEach(0, m_state.sortedHits, [&](std::uint32_t middle) {
                const Seed seed = m_space.seeds[middle];
                if (seed.cost < m_rules.tripletCost) act(candidateOf(middle, seed));
            });
            m_group.meet();
        };
        forEachStraight([&](const Candidate& track) {
            if (seedIsFree(track)) offerForSeed({0, track.seedCost, track.name}, track);
        });
        forEachStraight([&](const Candidate& track) { takeSeed(track); });
    }

    KILOLOOP_ANYWHERE void publish(std::uint32_t* trackOfHit) const {
        m_group.forEach(0, m_state.sortedHits, [&](std::uint32_t hit) {
            const std::uint32_t owner = m_index[hit].owner;
            if (owner == kNone) return;
            trackOfHit[m_space.places[hit]] = m_space.places[owner];
            m_group.add(m_state.takenHits);
            if (owner == hit) m_group.add(m_state.tracks);
        });
    }

    const ThreadGroup& m_group;
    const PhiIndex& m_index;
    GroupState& m_state;
    const Workspace& m_space;
    const SweepRules& m_rules;
    Matcher m_matcher;
};

/// The plainest tracks go first. With their hits gone, a looser search finds few ghosts among what is left.
template <typename Action>
KILOLOOP_ANYWHERE void forEachSweep(const Action& sweep) {
    sweep({0.02F, 2e-5F, 3e-4F, 0.2F, 0.2F, 0, 200, false, false}); // Straight, and from the beam.
    sweep({0.05F, 4e-5F, 3e-4F, 0.01F, 0.3F, 6, 600, false, true}); // Straight, from anywhere.
    sweep({0.08F, 1e-4F, 3e-3F, 0.3F, 0.6F, 0, 300, true, true});   // From the beam, but scattered or incomplete.
}

template <typename ThreadGroup>
KILOLOOP_ANYWHERE void searchEvent(const ThreadGroup& group, const BatchView& batch, std::uint32_t event,
                                   const Arena& arena, GroupState& state) {
    const EventSpan span = batch.spans[event];
    const Layer* layers = batch.layers + span.firstLayer;
    const std::uint32_t hits = layers[span.layers].firstHit;
    std::uint32_t* trackOfHit = batch.trackOfHit + span.firstHit;
    group.forEach(0, hits, [&](std::uint32_t place) { trackOfHit[place] = kNone; });
    group.forEach(0, 1, [&](std::uint32_t) { state.takenHits = state.tracks = 0; });
    forEachSweep([&](const SweepRules& rules) {
        group.forEach(0, 1, [&](std::uint32_t) {
            state.space.layOut(arena, hits - state.takenHits, span.layers);
            state.sortedHits = state.live[0] = state.live[1] = 0;
        });
        group.meet();
        const PhiIndex index{layers, span.layers, state.space};
        index.build(group, state, batch.points + span.firstHit, trackOfHit);
        Sweep{group, index, state, rules}.run(trackOfHit);
        group.meet();
    });
    group.forEach(0, 1, [&](std::uint32_t) { batch.trackCounts[event] = state.tracks; });
}

} // namespace kiloloop::tracks
