#pragma once

#include "tracks/workspace.h"

namespace kiloloop::tracks {

/// The hits of an event that no track has yet, sorted by phi within each layer.
///
/// Here and in the search, a Team is the threads that work on one event: a block on a GPU, one thread on a CPU.
/// `forEach(begin, end, body)` shares out a range, `meet()` waits for all, and `add`, `lower` and `store` are atomic.
class PhiIndex {
public:
    KILOLOOP_ANYWHERE PhiIndex(const Layer* layers, std::uint32_t layerCount, const Workspace& space)
        : m_layers(layers), m_layerCount(layerCount), m_space(space) {}

    /// A counting sort into sectors, then a ranking within each. It uses the search's lists as scratch.
    template <typename Team>
    KILOLOOP_ANYWHERE void build(const Team& team, const Point* points, const std::uint32_t* trackOfHit) const {
        std::uint32_t* phis = m_space.live;
        std::uint32_t* bySector = m_space.nextLive;
        std::uint32_t* arrival = m_space.triplets;
        const auto forEachFree = [&](const auto& act) {
            for (std::uint32_t layer = 0; layer < m_layerCount; ++layer) {
                team.forEach(m_layers[layer].firstHit, m_layers[layer + 1].firstHit, [&](std::uint32_t place) {
                    if (trackOfHit[place] == kNone) act(startsOf(layer), place);
                });
            }
            team.meet();
        };
        team.forEach(0, m_layerCount * kSectorEntries, [&](std::uint32_t entry) { m_space.sectorStarts[entry] = 0; });
        team.meet();
        forEachFree([&](std::uint32_t* counts, std::uint32_t place) {
            phis[place] = phiOf(points[place].x, points[place].y);
            arrival[place] = team.add(counts[sectorOf(phis[place])]);
        });
        team.forEach(0, m_layerCount, [&](std::uint32_t layer) {
            std::uint32_t next = begin(layer);
            for (std::uint32_t* start = startsOf(layer); start != startsOf(layer + 1); ++start) {
                const std::uint32_t count = *start;
                *start = next;
                next += count;
            }
        });
        team.meet();
        forEachFree([&](const std::uint32_t* starts, std::uint32_t place) {
            bySector[starts[sectorOf(phis[place])] + arrival[place]] = place;
        });
        forEachFree([&](const std::uint32_t* starts, std::uint32_t place) {
            const auto key = [&](std::uint32_t hit) { return std::uint64_t{phis[hit]} << 32 | hit; };
            const std::uint32_t* sector = starts + sectorOf(phis[place]);
            std::uint32_t rank = sector[0];
            for (std::uint32_t i = sector[0]; i < sector[1]; ++i) rank += key(bySector[i]) < key(place) ? 1 : 0;
            m_space.hits[rank] = {points[place].x, points[place].y, points[place].z, place};
            m_space.owners[rank] = kNone;
            m_space.bids[rank] = kNoBid;
        });
    }

    KILOLOOP_ANYWHERE std::uint32_t layers() const { return m_layerCount; }
    KILOLOOP_ANYWHERE std::uint32_t begin(std::uint32_t layer) const { return m_layers[layer].firstHit; }
    KILOLOOP_ANYWHERE std::uint32_t end(std::uint32_t layer) const { return startsOf(layer)[kSectors]; }
    KILOLOOP_ANYWHERE float z(std::uint32_t layer) const { return m_layers[layer].z; }

    /// Visits at least the hits within `halfWidth` of that angle, which must be well under half a turn.
    template <typename Visitor>
    KILOLOOP_ANYWHERE void forEachWithin(std::uint32_t layer, Phi phi, Phi halfWidth, const Visitor& visit) const {
        const auto from = static_cast<Phi>(phi - halfWidth);
        const auto to = static_cast<Phi>(phi + halfWidth);
        const std::uint32_t* starts = startsOf(layer);
        const std::uint32_t last = starts[kSectors];
        const std::uint32_t size = last - starts[0];
        const std::uint32_t stop = starts[sectorOf(to) + 1] + (to < from ? size : 0);
        for (std::uint32_t i = starts[sectorOf(from)]; i < stop; ++i) visit(i < last ? i : i - size);
    }

    /// Visits hits on either side of that angle in turn, ever further, while `visit` returns true.
    template <typename Visitor>
    KILOLOOP_ANYWHERE void spreadFrom(std::uint32_t layer, Phi phi, const Visitor& visit) const {
        const std::uint32_t first = begin(layer);
        const std::uint32_t size = end(layer) - first;
        std::uint32_t up = startsOf(layer)[sectorOf(phi + (1U << (15 - kSectorBits)))] - first;
        std::uint32_t down = up;
        for (std::uint32_t visited = 0; visited < size; ++visited) {
            if (visited % 2 == 0) up = (up == size ? 0 : up) + 1;
            if (visited % 2 == 1) down = (down == 0 ? size : down) - 1;
            if (!visit(first + (visited % 2 == 0 ? up - 1 : down))) return;
        }
    }

private:
    KILOLOOP_ANYWHERE static std::uint32_t sectorOf(std::uint32_t phi) { return phi >> (16 - kSectorBits); }
    KILOLOOP_ANYWHERE std::uint32_t* startsOf(std::uint32_t layer) const {
        return m_space.sectorStarts + std::size_t{layer} * kSectorEntries;
    }

    const Layer* m_layers;
    std::uint32_t m_layerCount;
    const Workspace& m_space;
};

} // namespace kiloloop::tracks
