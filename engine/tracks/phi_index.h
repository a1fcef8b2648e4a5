#pragma once

#include "tracks/workspace.h"

namespace kiloloop::tracks {

/// The hits of an event that no track has yet, sorted by phi within each layer.
///
/// Here and in the search, a ThreadGroup is the threads that work on one event: a block on a GPU, one thread on a CPU.
/// `forEach(begin, end, body)` shares out a range, each thread's part in rising order; `meet()` waits for all; and
/// `add` and `lower` are atomic.
class PhiIndex {
public:
    KILOLOOP_ANYWHERE PhiIndex(const Layer* layers, std::uint32_t layerCount, const Workspace& space)
        : m_layers(layers), m_layerCount(layerCount), m_starts(space.sectorStarts), m_hits(space.hits) {}

    /// A counting sort into sectors, then a ranking within each. It uses the bids as scratch.
    template <typename ThreadGroup>
    KILOLOOP_ANYWHERE void build(const ThreadGroup& group, GroupState& state, const Point* points,
                                 const std::uint32_t* trackOfHit) const {
        const Workspace& space = state.space;
        group.forEach(0, m_layerCount * kSectorEntries, [&](std::uint32_t entry) { m_starts[entry] = 0; });
        group.meet();
        std::uint32_t layer = 0;
        group.forEach(0, m_layers[m_layerCount].firstHit, [&](std::uint32_t place) {
            if (trackOfHit[place] != kNone) return;
            while (place >= m_layers[layer + 1].firstHit) ++layer;
            const Phi phi = phiOf(points[place].x, points[place].y);
            const std::uint64_t key = std::uint64_t{layer << 16 | phi} << 32 | place;
            space.bids[group.add(state.sortedHits)] = key;
            group.add(sectorOfKey(key)[1]);
        });
        group.meet();
        countsToStarts(group, space.layerSizes);
        // This moves each sector's start, which lies in the next one's entry, on to its end.
        group.forEach(0, state.sortedHits, [&](std::uint32_t i) {
            const std::uint64_t key = space.bids[i];
            space.sortKeys[group.add(sectorOfKey(key)[1])] = key;
        });
        group.meet();
        group.forEach(0, state.sortedHits, [&](std::uint32_t i) {
            const std::uint64_t key = space.sortKeys[i];
            const auto place = static_cast<std::uint32_t>(key);
            const Point point = points[place];
            const std::uint32_t* sector = sectorOfKey(key);
            std::uint32_t rank = sector[0];
            for (std::uint32_t other = sector[0]; other < sector[1]; ++other)
                rank += space.sortKeys[other] < key ? 1 : 0;
            m_hits[rank] = {point.x, point.y, point.z, kNone};
            space.places[rank] = place;
            space.bids[i] = kNoBid;
            space.seeds[i] = {};
        });
        group.meet();
    }

    KILOLOOP_ANYWHERE Hit& operator[](std::uint32_t hit) const { return m_hits[hit]; }
    KILOLOOP_ANYWHERE std::uint32_t layers() const { return m_layerCount; }
    KILOLOOP_ANYWHERE std::uint32_t begin(std::uint32_t layer) const { return startsOf(layer)[0]; }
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
        return m_starts + std::size_t{layer} * kSectorEntries;
    }
    KILOLOOP_ANYWHERE std::uint32_t* sectorOfKey(std::uint64_t key) const {
        return startsOf(static_cast<std::uint32_t>(key >> 48)) + sectorOf(static_cast<Phi>(key >> 32));
    }

    template <typename ThreadGroup>
    KILOLOOP_ANYWHERE void countsToStarts(const ThreadGroup& group, std::uint32_t* layerSizes) const {
        group.forEach(0, m_layerCount, [&](std::uint32_t layer) {
            std::uint32_t size = 0;
            for (std::uint32_t entry = 0; entry < kSectorEntries; ++entry) size += startsOf(layer)[entry];
            layerSizes[layer] = size;
        });
        group.meet();
        group.forEach(0, m_layerCount, [&](std::uint32_t layer) {
            std::uint32_t next = 0;
            for (std::uint32_t before = 0; before < layer; ++before) next += layerSizes[before];
            for (std::uint32_t entry = 0; entry < kSectorEntries; ++entry) {
                const std::uint32_t count = startsOf(layer)[entry];
                startsOf(layer)[entry] = next;
                next += count;
            }
        });
        group.meet();
    }

    const Layer* m_layers;
    std::uint32_t m_layerCount;
    std::uint32_t* m_starts;
    Hit* m_hits;
};

} // namespace kiloloop::tracks
