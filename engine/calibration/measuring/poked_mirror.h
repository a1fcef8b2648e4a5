#pragma once

#include "mirror/mirror.h"
#include "mirror/stroke_claim.h"
#include "stream/image_source.h"

namespace kiloloop {

struct PokeLimits {
    std::string mirror;
    /// The furthest that any actuator is moved from where it was found.
    double amplitude = 0;
    /// It holds as well as that of any loop that has the mirror.
    Bounds stroke;
    /// Cells that are 0 in this are never moved, nor are those to which such a loop gives no range.
    ImageSource actuators;
    /// On a channel, whether it does no harm if the mirror clips the sum.
    bool mayBeClipped = false;
};

/// A mirror, or one channel of it, for a measurement to move. It is given back as it was found, however that ends.
class PokedMirror {
public:
    /// Throws if pokes of that amplitude would pass a stroke, or be clipped by the mirror that adds this channel up.
    PokedMirror(const StreamFolder& folder, PokeLimits limits);
    PokedMirror(const PokedMirror&) = delete;
    PokedMirror& operator=(const PokedMirror&) = delete;
    ~PokedMirror();

    const Stream& stream() const { return m_mirror.stream(); }
    const Shape& shape() const { return m_shape; }
    double amplitude() const { return m_amplitude; }
    /// The cells that may move.
    const std::vector<std::size_t>& actuators() const { return m_actuators; }
    /// Of loops that are closed on the other channels, and will undo part of each poke.
    const std::vector<std::string>& warnings() const { return m_warnings; }

    /// Moves each actuator from its rest by `factor` times the amplitude times its value in the pattern, none of which
    /// is beyond 1. `justBefore` may wait for the right instant.
    void poke(std::span<const float> pattern, double factor, const std::function<void()>& justBefore = {});
    /// The same for a thousand a second: it keeps to the strokes as they were at first.
    void pokeQuickly(std::span<const float> pattern);
    void rest();

private:
    BasicImage<double> commandFor(std::span<const float> pattern, double factor);
    void requireRoom(const ClaimedStroke& sum, bool mayBeClipped) const;
    void noteClosedLoops(const ClaimedStroke& sum);

    double m_amplitude;
    Mirror m_mirror;
    BasicImage<double> m_rest;
    Shape m_shape;
    std::vector<std::size_t> m_actuators;
    std::vector<std::string> m_warnings;
    bool m_moved = false;
};

} // namespace kiloloop
