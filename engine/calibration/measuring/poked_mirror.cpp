#include "calibration/measuring/poked_mirror.h"
#include "calibration/geometry.h"
#include "calibration/masks.h"
#include "core/error.h"
#include "core/text.h"
#include "stream/stream_images.h"

namespace kiloloop {

namespace {

constexpr const char* kLowerAmplitude =
    "Lower the amplitude, or first give the mirror a shape further from its stroke.";

} // namespace

PokedMirror::PokedMirror(const StreamFolder& folder, PokeLimits limits)
    : m_amplitude(limits.amplitude), m_mirror(folder, limits.mirror, limits.stroke),
      m_rest(copyNewestFrame(stream()).image.decoded<double>()) {
    if (!std::ranges::all_of(m_rest.values, [](double value) { return std::isfinite(value); }))
        throw Error{fmt::format("Stream \"{}\" holds NaN or an infinity.", limits.mirror), "Zero the mirror first."};
    if (!limits.actuators.image) limits.actuators.loadMask(folder);
    m_actuators = placesInUse(limits.actuators, "actuators", m_rest.shape);
    m_shape = limits.actuators.image && !hasGeometry(m_rest.shape) ? limits.actuators.image->shape : m_rest.shape;

    const std::vector<ClaimedStroke> sums = claimsThrough(folder, limits.mirror);
    for (const std::vector<ClaimedStroke>& claims : {sums, claimsOn(folder, limits.mirror)}) {
        for (const ClaimedStroke& claim : claims) {
            if (claim.stroke.cells().size() == m_rest.values.size())
                std::erase_if(m_actuators, [&](std::size_t cell) { return claim.stroke.at(cell).range() == 0; });
        }
    }
    if (m_actuators.empty()) throw SetupError{"No actuator has room to move."};
    std::vector<std::size_t> empty;
    std::ranges::set_difference(placesInUse({}, "", m_shape), m_actuators, std::back_inserter(empty));
    m_mirror.leaveOut(std::move(empty));

    try {
        for (const double sign : {1, -1}) {
            BasicImage<double> furthest = m_rest;
            for (const std::size_t cell : m_actuators) furthest.values[cell] += sign * m_amplitude;
            m_mirror.requireAllowed(furthest.values, fmt::format("Pokes of {:g}", m_amplitude));
        }
    } catch (const SetupError& beyond) {
        throw SetupError{beyond.what(),
                         std::string{kLowerAmplitude} + " If that cell is empty, leave it out with --actuators."};
    }
    for (const ClaimedStroke& sum : sums) {
        requireRoom(sum, limits.mayBeClipped);
        noteClosedLoops(sum);
    }
}

void PokedMirror::requireRoom(const ClaimedStroke& sum, bool mayBeClipped) const {
    const Image held = copyNewestFrame({stream().folder(), sum.stream, Stream::Access::Look}).image.decoded();
    if (held.values.size() != m_rest.values.size() || sum.stroke.cells().size() != held.values.size()) return;
    for (const std::size_t cell : m_actuators) {
        const Bounds stroke = sum.stroke.at(cell);
        const double room = mayBeClipped
                                ? stroke.range()
                                : std::min<double>(held.values[cell] - stroke.low, stroke.high - held.values[cell]);
        if (room >= m_amplitude * (1 - 1e-6)) continue;
        throw SetupError{fmt::format("Pokes of {:g} would take element {} of mirror \"{}\", which holds {:g}, beyond "
                                     "its stroke of {:g} to {:g}.",
                                     m_amplitude, cell, sum.loop, held.values[cell], stroke.low, stroke.high),
                         kLowerAmplitude};
    }
}

void PokedMirror::noteClosedLoops(const ClaimedStroke& sum) {
    const StreamFolder& folder = stream().folder();
    for (const std::string& channel : sum.channels) {
        if (folder.resolvedFileOf(channel) == folder.resolvedFileOf(stream().name()) || !folder.has(channel)) continue;
        for (const ClaimedStroke& claim : claimsOn(folder, channel)) {
            if (claim.controlled && StreamWriter{folder, channel}.drivenByAnother())
                m_warnings.push_back(
                    fmt::format("Loop \"{}\" is closed on this mirror, and undoes part of each poke.", claim.loop));
        }
    }
}

PokedMirror::~PokedMirror() {
    try {
        rest();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): a loop has since forbidden that shape.
    }
}

void PokedMirror::rest() {
    if (std::exchange(m_moved, false)) m_mirror.write(m_rest.values, "Its first shape");
}

BasicImage<double> PokedMirror::commandFor(std::span<const float> pattern, double factor) {
    if (m_mirror.takenOver()) {
        m_moved = false; // It is the other writer's now.
        throw Error{fmt::format("Another program wrote or re-created stream \"{}\" meanwhile.", stream().name())};
    }
    BasicImage<double> command = m_rest;
    for (const std::size_t cell : m_actuators) command.values[cell] += factor * m_amplitude * pattern[cell];
    return command;
}

void PokedMirror::poke(std::span<const float> pattern, double factor, const std::function<void()>& justBefore) {
    m_mirror.write(commandFor(pattern, factor).values, "A poke", justBefore);
    m_moved = true;
}

void PokedMirror::pokeQuickly(std::span<const float> pattern) {
    m_mirror.writeAllowed(commandFor(pattern, 1).values);
    m_moved = true;
}

} // namespace kiloloop
