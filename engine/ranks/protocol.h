#pragma once

#include "core/concepts.h"
#include "core/threading.h"
#include "mvm/device_set.h"
#include "ranks/packing.h"
#include "sensor/sensor_calibration.h"
#include "sensor/sensor_input.h"

/// What rank 0 and the other ranks say to each other. docs/architecture.md follows a frame and a change through it.
namespace kiloloop::rank_protocol {

/// It rises with every change to this file.
inline constexpr std::uint32_t kVersion = 1;

inline constexpr int kRequestTag = 0;
inline constexpr int kHeartbeatTag = 1;

/// Each attached sensor has a slot, and so three tags. Slots are used again, so that nothing is left unreceived.
enum class Flow : std::uint8_t { Order, Partial, Details };

constexpr int tagOf(unsigned slot, Flow flow) {
    return 2 + 3 * static_cast<int>(slot) + static_cast<int>(flow);
}

/// Of an attachment, or of a calibration's generation. No two are ever the same, and none is 0.
using Id = std::uint64_t;

/// Rank 0 sends one to each rank all the time. What it does not list, and is older than `nextId`, is to be dropped.
struct Heartbeat {
    std::vector<Id> live;
    Id nextId = 0;
    /// From the reply to the next heartbeat.
    Duration nextIn{};
    bool quit = false;
};

/// Why an attached sensor sends no more frames. `fault` is empty if that is only because its streams have changed.
struct Trouble {
    Id attachment = 0;
    std::string fault;
};

struct HeartbeatReply {
    /// On that rank's own clock.
    Instant time;
    std::string host;
    int pid = 0;
    std::vector<Trouble> troubles;
};

/// A request begins with the version and one of these. Its reply begins with an optional `Refusal`.
enum class Request : std::uint8_t {
    /// A stream's name; the reply is its `InputFormat`.
    Look,
    /// An `Attach`; the reply is the same.
    Attach,
    /// A `Prepare`; the reply is a `Placement`.
    Prepare
};

struct Refusal {
    ErrorCode code = ErrorCode::Failed;
    std::string text;
};

struct Attach {
    Id id = 0;
    unsigned slot = 0;
    std::string loop;
    std::string input;
    Slicing slicing = Slicing::AsFlagged;
    DeviceRequest devices;
    /// The loop's keys, which hold on every rank.
    Threading threading;
};

/// One sensor's columns of the matrix, row after row.
struct Columns {
    std::size_t rows = 0;
    Precision precision = Precision::F32;
    AlignedVector<float> values;
};

struct Prepare {
    Id attachment = 0;
    Id generation = 0;
    SensorCalibration sensor;
    /// A generation whose columns are to be used again, or else 0 and the columns.
    Id sameColumns = 0;
    Columns columns;
    /// The columns only stand in for a matrix that has yet to be measured, so devices are to be chosen anew for that.
    bool provisional = false;
};

struct Placement {
    std::vector<DeviceId> devices;
    /// Empty unless they have just been chosen.
    std::string explanation;
};

/// From rank 0's frame thread to a sensor's, whenever the generation or `wantsPixels` changes.
struct Order {
    Id generation = 0;
    /// The sensor's last frame that went into a result. A later one is multiplied again for a new generation.
    std::uint64_t usedFrame = 0;
    bool wantsPixels = false;
};

/// What a sensor says of each frame. Its share of the result follows, as floats.
struct alignas(64) Partial {
    Id generation = 0;
    /// The camera's `cnt0`, and the frames that the rank has missed since its last partial result.
    std::uint64_t frame = 0;
    std::uint64_t missed = 0;
    Timestamp acquired;
    /// On that rank's clock.
    Instant arrived;
    Instant sent;
    DeviceTimes times;
    std::optional<Light> light;
    double givenFlux = 1;
    /// Overwritten while it was read, so that the result is void.
    bool torn = false;
    bool detailsFollow = false;
};

/// What no command has to wait for. Any slopes follow, and then the camera's pixels if they are wanted.
struct alignas(64) Details {
    Id generation = 0;
    std::uint64_t frame = 0;
};

} // namespace kiloloop::rank_protocol

namespace kiloloop {

void members(MaybeConst<rank_protocol::Heartbeat> auto& beat, auto& visit) {
    visit(beat.live, beat.nextId, beat.nextIn, beat.quit);
}

void members(MaybeConst<rank_protocol::Trouble> auto& trouble, auto& visit) {
    visit(trouble.attachment, trouble.fault);
}

void members(MaybeConst<rank_protocol::HeartbeatReply> auto& reply, auto& visit) {
    visit(reply.time, reply.host, reply.pid, reply.troubles);
}

void members(MaybeConst<rank_protocol::Refusal> auto& refusal, auto& visit) {
    visit(refusal.code, refusal.text);
}

void members(MaybeConst<Threading> auto& threading, auto& visit) {
    visit(threading.wait, threading.threads, threading.cores, threading.priority);
}

void members(MaybeConst<rank_protocol::Attach> auto& attach, auto& visit) {
    visit(attach.id, attach.slot, attach.loop, attach.input, attach.slicing, attach.devices.devices,
          attach.devices.backend, attach.threading);
}

void members(MaybeConst<rank_protocol::Prepare> auto& prepare, auto& visit) {
    auto& sensor = prepare.sensor;
    visit(prepare.attachment, prepare.generation, prepare.sameColumns, prepare.provisional, sensor.shape, sensor.pixels,
          sensor.spots, sensor.darkSubtracted, sensor.alpha, sensor.flux, sensor.fluxStream, sensor.light,
          prepare.columns.rows, prepare.columns.precision, prepare.columns.values);
}

void members(MaybeConst<rank_protocol::Placement> auto& placement, auto& visit) {
    visit(placement.devices, placement.explanation);
}

void members(MaybeConst<InputFormat> auto& format, auto& visit) {
    visit(format.shape, format.type, format.slicing, format.slice);
}

void members(MaybeConst<PixelTerms> auto& terms, auto& visit) {
    visit(terms.dark, terms.weight, terms.reference);
}

void members(MaybeConst<SpotCalibration> auto& spots, auto& visit) {
    visit(spots.lenslets, spots.subapertures, spots.used, spots.reference);
}

inline void members(const Shape& shape, Packer& visit) {
    visit(shape.axes());
}

inline void members(Shape& shape, Unpacker& visit) {
    shape = Shape{visit.take<std::vector<std::size_t>>()};
}

template <typename T>
void members(const std::shared_ptr<const T>& pointer, Packer& visit) {
    visit(pointer != nullptr);
    if (pointer) visit(*pointer);
}

template <typename T>
void members(std::shared_ptr<const T>& pointer, Unpacker& visit) {
    if (visit.take<bool>()) pointer = std::make_shared<const T>(visit.take<T>());
}

} // namespace kiloloop
