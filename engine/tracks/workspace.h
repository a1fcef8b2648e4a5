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
/// A bid is its step, its cost and its bidder's name, from the highest bits down.
inline constexpr int kNameBits = 20;
inline constexpr int kStepBits = 12;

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

/// The best triplet that has a hit in its middle.
struct Seed {
    /// No triplet costs this much.
    static constexpr float kHopeless = 1;

    std::uint32_t first = kNone;
    std::uint32_t last = kNone;
    float cost = kHopeless;
};

/// A track while it grows.
struct alignas(8) Candidate {
    /// The middle hit of its seed.
    std::uint32_t name;
    /// The first hit of its seed; once it is confirmed, the one before `last`.
    std::uint32_t earlier;
    std::uint32_t last;
    /// The hit that it has asked for in this layer.
    std::uint32_t wanted;
    float seedCost;
    bool missed;
    /// True once the track has a fourth hit.
    bool confirmed;
};

/// What one event may use. Both are aligned to 16 bytes.
struct Arena {
    /// `Workspace::bytesFor` the event.
    std::byte* memory;
    /// Memory that is faster, and may be of any size.
    std::byte* onChip = nullptr;
    std::size_t onChipBytes = 0;
};

/// The working memory of one sweep. All but the first two arrays have an element for each hit.
struct Workspace {
    std::uint32_t* sectorStarts;
    std::uint32_t* layerSizes;
    Hit* hits;
    /// The lowest bid for each hit.
    std::uint64_t* bids;
    /// There are two lists: each layer reads one and writes the other.
    Candidate* live;
    Candidate* nextLive;
    Seed* seeds;
    std::uint64_t* sortKeys;
    /// In the event's own order.
    std::uint32_t* places;

    /// `layers` counts each event's end marker, whose room covers the arrays' padding.
    KILOLOOP_ANYWHERE static constexpr std::size_t bytesFor(std::size_t hits, std::size_t layers) {
        return hits * aligned(sizeof(Hit) + 2 * sizeof(std::uint64_t) + 2 * sizeof(Candidate) + sizeof(Seed) +
                              sizeof(std::uint32_t)) +
               layers * aligned((kSectorEntries + 1) * sizeof(std::uint32_t));
    }

    /// The arrays that are read most get the chip's memory first.
    KILOLOOP_ANYWHERE void layOut(Arena arena, std::size_t hitCount, std::size_t layers) {
        place(sectorStarts, layers * kSectorEntries, arena);
        place(layerSizes, layers, arena);
        place(hits, hitCount, arena);
        place(bids, hitCount, arena);
        place(seeds, hitCount, arena);
        place(live, hitCount, arena);
        place(nextLive, hitCount, arena);
        place(sortKeys, hitCount, arena);
        place(places, hitCount, arena);
    }

private:
    KILOLOOP_ANYWHERE static constexpr std::size_t aligned(std::size_t bytes) { return (bytes + 15) / 16 * 16; }

    template <typename T>
    KILOLOOP_ANYWHERE static void place(T*& array, std::size_t count, Arena& arena) {
        const std::size_t bytes = aligned(count * sizeof(T));
        const bool fits = bytes <= arena.onChipBytes;
        std::byte*& next = fits ? arena.onChip : arena.memory;
        array = reinterpret_cast<T*>(next);
        next += bytes;
        if (fits) arena.onChipBytes -= bytes;
    }
};

/// What the threads of one event share.
struct GroupState {
    Workspace space;
    std::uint32_t live[2];
    std::uint32_t sortedHits;
    std::uint32_t takenHits;
    std::uint32_t tracks;
};

/// A batch's input and output, all in one executor's memory.
struct BatchView {
    std::uint32_t events;
    /// The events' numbers, largest first, so that no long search begins last.
    const std::uint32_t* order;
    const EventSpan* spans;
    const Layer* layers;
    const Point* points;
    /// For each hit, in the event's own order, a name that its track's other hits share; or `kNone`.
    std::uint32_t* trackOfHit;
    std::uint32_t* trackCounts;
};

} // namespace kiloloop::tracks
