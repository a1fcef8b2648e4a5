#pragma once

#include "calibration/measuring/poking_bench.h"

namespace kiloloop {

/// Gives how many there are.
std::size_t requireModesOfMirror(const ImageSource& modes, const Shape& mirror);

/// The shapes that a measurement pokes, and the way back from their responses to those of actuators or modes.
class PokePatterns {
public:
    /// With `modes`, which may be unset, it pokes each in turn. Otherwise it pokes all actuators at once in Hadamard
    /// patterns or, if `zonal`, one at a time.
    PokePatterns(const PokedMirror& mirror, bool zonal, const ImageSource& modes);

    std::size_t count() const { return m_count; }
    /// No value is beyond 1.
    Signal operator[](std::size_t index) const;
    /// One that the sensor should show clearly, and one that is as strong as these are.
    Signal forDelay() const;
    Signal forProbe() const;

    /// By how much the square of the probe's signal to noise exceeds that of the result.
    double probeAdvantage() const;
    /// The noise variance of the result, over that of one pattern's response.
    double noiseFactor() const;
    /// From a stack of the response to each pattern.
    Image decode(Image stack, const Shape& sensor) const;

private:
    bool hadamard() const { return !m_zonal && !m_modes; }
    std::span<const float> mode(std::size_t index) const {
        return std::span{m_modes->values}.subspan(index * m_random.size(), m_random.size());
    }

    std::vector<std::size_t> m_actuators;
    /// It signs the Hadamard patterns too, of which the first would otherwise be piston and the next few steep edges.
    Signal m_random;
    bool m_zonal;
    std::shared_ptr<const Image> m_modes;
    std::size_t m_count = 0;
};

} // namespace kiloloop
