#pragma once

#include "image/pixel_type.h"
#include "math/centroid.h"
#include "math/controller.h"

/// What the host and the resident kernel agree on. docs/architecture.md follows a frame through it.
namespace kiloloop::resident {

inline constexpr int kThreads = 256;
inline constexpr int kLanes = 32;
/// A thread multiplies a batch at a time: 16 bytes of rows in each of this many columns.
inline constexpr int kBatchColumns = 4;
inline constexpr int kVectorBytes = 16;
inline constexpr int kRegisterBatches = 7;
/// Batches that are on their way from memory at a time. Those that a frame begins with wait in registers too.
inline constexpr int kAheadBatches = 4;
inline constexpr int kBlockBatchBytes = kThreads * kBatchColumns * kVectorBytes;
/// A thread pulls this much of a frame of spots at a time.
inline constexpr int kPixelChunkBytes = 8;
/// Shared memory set aside for the kernel's own variables.
inline constexpr int kStaticSharedBytes = 512;
/// Partial sums that a lane polls at a time.
inline constexpr int kPartialsPerLane = 9;

/// Marks a result that has yet to arrive. The GPU's arithmetic never makes this NaN.
inline constexpr std::uint32_t kAbsent = 0xFFFFFFFF;

/// A ticket is a band's sequence number, which wraps, above its place: a band, or the slice to read.
inline constexpr int kPlaceBits = 24;
inline constexpr std::uint32_t kPlaceMask = (1U << kPlaceBits) - 1;
/// In a place: the host has calibrated the frame.
inline constexpr std::uint32_t kCalibrated = 1U << (kPlaceBits - 1);

KILOLOOP_ANYWHERE constexpr std::uint32_t ticketAfter(std::uint32_t ticket, std::uint32_t place) {
    return (ticket | kPlaceMask) + 1 + place;
}

/// The part of a doorbell that says what to do.
struct alignas(8) Signal {
    std::uint32_t ticket;
    /// Every launch up to this number is to end.
    std::uint32_t leave;
};

/// The leading block reads it from the host, and the others from that block's relay. A load is only sure to be whole in
/// pieces of 64 bits, so the factor's lowest byte repeats the sequence number of the ticket that it goes with. The next
/// byte is the version of the controller's terms, which also changes between tickets, and is 0 only before the first.
struct alignas(16) Doorbell {
    KILOLOOP_ANYWHERE static Doorbell of(std::uint32_t ticket, double factor, std::uint8_t termsVersion = 0) {
        return {(bitsAs<std::uint64_t>(factor) & ~kTagMask) | termsVersion << 8 | ticket >> kPlaceBits, {ticket, 0}};
    }
    KILOLOOP_ANYWHERE bool whole() const { return (taggedFactor & 0xFF) == signal.ticket >> kPlaceBits; }
    KILOLOOP_ANYWHERE std::uint32_t termsVersion() const { return taggedFactor >> 8 & 0xFF; }
    /// The given or guessed flux of a frame in the source, or the excess of a calibrated one.
    KILOLOOP_ANYWHERE double factor() const { return bitsAs<double>(taggedFactor & ~kTagMask); }

    static constexpr std::uint64_t kTagMask = 0xFFFF;

    std::uint64_t taggedFactor;
    Signal signal;
};

/// Clock cycles since the leading block saw that ticket.
struct alignas(8) Stamp {
    std::uint32_t ticket;
    std::uint32_t cycles;
};

struct Stamps {
    Stamp inputArrived;
    Stamp multiplied;
    Stamp written;
};

/// The sum of a frame's light.
struct alignas(8) LightRecord {
    std::uint32_t ticket;
    float light;
};

struct alignas(8) ExitRecord {
    std::uint32_t launch;
    /// The last band taken. A band that was taken is always finished.
    std::uint32_t ticket;
};

/// In host memory, with a cache line for each writer and purpose.
struct Mailbox {
    alignas(128) Doorbell doorbell;
    /// The ticket, once the source is no longer needed or an early band is done.
    alignas(128) std::uint32_t acknowledged;
    alignas(128) LightRecord light;
    alignas(128) Stamps stamps;
    alignas(128) ExitRecord exitRecord;
};

/// What a block has seen of a band of spots. The host marks each word as absent beforehand.
struct alignas(16) SpotReport {
    /// Of the pixels that it pulled.
    float light;
    float peak;
    /// Of its own subapertures.
    std::uint32_t lit;
    std::uint32_t dark;
};

/// What the blocks of a grid tell each other, in device memory.
struct GridSync {
    alignas(128) Doorbell relay;
    alignas(128) std::uint32_t acknowledgements;
};

/// How the blocks share a matrix: each multiplies a run of columns, then sums everyone's results for a run of rows.
struct Tiling {
    int rows;
    /// In one band, and in all.
    int columns;
    int allColumns;
    /// Vectors of rows in a column; 2^panelShift of them lie in each panel.
    int vectors;
    int panelShift;
    int columnsPerBlock;
    int producers;
    /// A warp's lanes lie 2^this across the columns, and the rest down the rows.
    int acrossShift;
    /// `columnsPerBlock`, rounded up to whole batches of those lanes.
    int paddedWidth;
    int rowsPerBlock;
    int consumers;
    /// To sum them, 2^this threads lie down the rows, four rows each, and the rest across the producers.
    int gatherShift;
    /// That leaves this many sums for each row, one from each warp or group of warps.
    int slabs;
    /// In fours, from one producer's sums to the next's.
    int partialStride;
};

/// Offsets in a block's workspace, in floats.
struct WorkspaceLayout {
    int coefficients;
    int sums;
    int terms;
    int size;
};

/// What depends on the number of blocks.
struct Plan {
    int blocks;
    Tiling matrix;
    Tiling modes;
    WorkspaceLayout workspace;
    bool workspaceOnChip;
    int sharedBatches;
    int sharedBytes;
    /// The share of streamed batches to keep in L2, in 65536ths.
    unsigned keepLastBand;
    unsigned keepEarlyBands;
    unsigned keepModes;
};

struct Operand {
    /// Null where there are no modes.
    const void* values;
    const float* rowScales;
    void* partials;
};

/// For a Shack-Hartmann, as `SpotLayout` has it.
struct Centroiding {
    /// Null for any other sensor.
    const SpotTerms* spots;
    const int* bandStarts;
    std::size_t frameWidth;
    std::size_t bandPixels;
    int window;
    float threshold;
    /// In device memory: the calibrated frame, since a window may span two bands.
    float* frame;
    /// In host memory, for the band in hand: a report from each producer, and a slope for each column.
    SpotReport* reports;
    float* slopes;
};

struct Launch {
    Plan plan;
    std::uint32_t number;
    std::uint32_t lastTicket;
    /// Whether the host already waits for the next band.
    bool owesBand;
    Operand matrix;
    Operand modes;
    Centroiding centroiding;
    unsigned bands;
    bool control;
    /// Blocks poll their own part of `calibrated`: in place of the doorbell, or beside it if they need that too.
    bool pushed;
    bool dividesByLight;
    /// A band's place in its frame and the version of the terms come only with the doorbell.
    KILOLOOP_ANYWHERE bool needsDoorbell() const { return !pushed || control || bands > 1; }

    PixelType type;
    double alpha;

    // In host memory.
    Mailbox* mailbox;
    const std::byte* slices;
    std::size_t sliceBytes;
    const float* calibrated;
    const ModeTerms* terms;
    float* values;
    float* residual;
    float* applied;

    // In device memory.
    GridSync* gridSync;
    std::uint32_t* joined;
    std::uint64_t* partialLight;
    float* workspaces;
    const float* dark;
    const float* weight;
    const float* reference;
    /// Null where the flux is never guessed.
    const float* ofReference;
    /// For each early band, the sums of the bands up to it.
    float* carried;
};

} // namespace kiloloop::resident
