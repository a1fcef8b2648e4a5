#pragma once

#include "tracks/geometry.h"

#include <cstddef>

namespace kiloloop::tracks {

inline constexpr std::uint32_t kNone = 0xFFFFFFFF;
/// Each layer's hits are indexed by this many equal sectors of phi.
inline constexpr int kSectorBits = 7;
inline constexpr std::uint32_t kSectors = 1U << kSectorBits;
/// With one more for the layer's end.
inline constexpr std::uint32_t kSectorEntries = kSectors + 1;
inline constexpr std::uint64_t kNoBid = ~std::uint64_t{0};

/// Two neighbouring modules, which between them go all round the beam. After an event's last there is one more, whose
/// `firstHit` is the number of hits.
struct Layer {
    std::uint32_t firstHit;
    float z;
};

struct Point {
    float x, y, z;
};

/// Where one event lies in a batch's arrays.
struct EventSpan {
    std::uint32_t firstHit;
    std::uint32_t firstLayer;
    std::uint32_t layers;
};

/// A track while it grows. Its name is the middle hit of its seed.
struct Candidate {
    std::uint32_t seedFirst, seedLast;
    std::uint32_t beforeLast, last;
    /// The hit that it has asked for in this layer.
    std::uint32_t wanted;
    float seedCost;
    std::uint32_t misses;
    /// Once it has a fourth hit.
    std::uint32_t confirmed;
};

/// One event's working memory. All but `sectorStarts` have an element for each hit.
struct Workspace {
    Hit* hits;
    Candidate* candidates;
    /// The lowest bid for each hit: its cost above the candidate's name.
    std::uint64_t* bids;
    std::uint32_t* owners;
    std::uint32_t* live;
    std::uint32_t* nextLive;
    std::uint32_t* triplets;
    std::uint32_t* sectorStarts;

    /// For that many hits, and layers with the extra ones.
    static constexpr std::size_t bytesFor(std::size_t hits, std::size_t layers) {
        return hits * (sizeof(Hit) + sizeof(Candidate) + sizeof(std::uint64_t) + 4 * sizeof(std::uint32_t)) +
               layers * kSectorEntries * sizeof(std::uint32_t);
    }

    static Workspace within(std::byte* memory, std::size_t hits) {
        Workspace space{};
        const auto place = [&]<typename T>(T*& array) {
            array = reinterpret_cast<T*>(memory);
            memory += hits * sizeof(T);
        };
        place(space.hits);
        place(space.candidates);
        place(space.bids);
        place(space.owners);
        place(space.live);
        place(space.nextLive);
        place(space.triplets);
        space.sectorStarts = reinterpret_cast<std::uint32_t*>(memory);
        return space;
    }

    KILOLOOP_ANYWHERE Workspace of(const EventSpan& event) const {
        const std::uint32_t at = event.firstHit;
        return {
            hits + at, candidates + at, bids + at,     owners + at,
            live + at, nextLive + at,   triplets + at, sectorStarts + std::size_t{event.firstLayer} * kSectorEntries};
    }
};

/// A batch's input and output, all in one executor's memory.
struct BatchView {
    std::uint32_t events;
    const EventSpan* spans;
    const Layer* layers;
    const Point* points;
    /// For each hit, in the event's own order, a name that its track's other hits share; or `kNone`.
    std::uint32_t* trackOfHit;
    std::uint32_t* trackCounts;
};

} // namespace kiloloop::tracks
