#pragma once

#include "calibration/measuring/poked_mirror.h"
#include "calibration/measuring/sensor_reader.h"
#include "sensor/recent_values.h"

namespace kiloloop {

/// A value for each of the sensors', or for each cell of the mirror.
using Signal = std::vector<float>;

/// Sensors with a mirror to poke.
class PokingBench {
public:
    /// It looks at the sensors' light and noise first, and so finds a dead camera before the mirror is moved.
    PokingBench(const StreamFolder& folder, std::span<const CameraSpec> cameras, const PokeLimits& limits,
                const Progress& progress);

    SensorReader& sensor() { return m_sensor; }
    PokedMirror& mirror() { return m_mirror; }
    double rateHz() const { return m_rateHz; }
    /// Of each value from frame to frame, whenever the mirror has stood still so far.
    Signal noiseVariance() const;
    /// A product in which values count for less if they are much noisier than most, as those of an unlit lenslet are.
    double dot(std::span<const float> a, std::span<const float> b) const;
    /// Brings the weights of `dot` up to date with `noiseVariance`.
    void weighByNoise();

    struct Exposure {
        /// The age of the first frame after a poke that is used, and how many are.
        unsigned firstFrame = 1;
        unsigned frames = 1;
    };
    /// Pushes and pulls the pattern by that share of the amplitude, and gives the response to the pattern itself.
    /// One that reaches the mirror late, as on a busy host, leaves the pair out of balance, and is made again.
    Signal pushAndPull(std::span<const float> pattern, Exposure exposure, double share = 1);

private:
    /// Half of the difference between a push and a pull, and their mean, for unit stroke.
    struct Pair {
        Signal response;
        Signal midpoint;
    };

    Pair pokeOnce(std::span<const float> pattern, Exposure exposure, double share);
    void measureNoise();
    /// For a frame that, unless it is the `first`, follows the last with no move of the mirror between.
    void noteNoise(std::span<const float> frame, bool first);

    SensorReader m_sensor;
    PokedMirror m_mirror;
    /// Of the last pair that was used, and the powers by which it has moved from one such pair to the next.
    Signal m_midpoint;
    RecentValues m_imbalances;
    double m_rateHz = 0;
    Signal m_lastFrame;
    std::vector<double> m_squaredChanges;
    std::size_t m_changes = 0;
    Signal m_weights;
    std::uint64_t m_pokes = 0;
};

/// Plus or minus 1 at random, on every actuator.
Signal randomPattern(const PokedMirror& mirror);
float randomSign(std::uint64_t counter);
void addScaled(std::span<float> sums, double factor, std::span<const float> terms);

} // namespace kiloloop
