#pragma once

#include "core/progress.h"
#include "loop/settings.h"
#include "stream/stream_images.h"
#include "stream/stream_writer.h"

namespace kiloloop {

struct MeasureRequest {
    std::string mirror;
    std::string sensor;
    double amplitude = 0;
    /// One actuator at a time, rather than all of them in Hadamard patterns.
    bool zonal = false;
    /// Averaged for each push and each pull.
    unsigned frames = 2;
    /// Its dark, pixel gain, mask and normalisation are applied as a loop would apply them.
    LoopSettings calibration;
};

/// A mirror and a sensor, taken for a measurement. The mirror is given back as it was found, however that ends.
class PokingBench {
public:
    PokingBench(const StreamFolder& folder, const MeasureRequest& request, const Progress& progress);
    PokingBench(const PokingBench&) = delete;
    PokingBench& operator=(const PokingBench&) = delete;
    ~PokingBench();

    std::size_t actuators() const { return m_rest.values.size(); }
    const Shape& sensorShape() const { return m_sensorShape; }

    /// Moves each actuator from its rest by the amplitude times `pattern(actuator)`.
    void poke(const std::function<float(std::size_t)>& pattern);
    /// The first whole frame, calibrated, that is later than the last one read and at least `age` frames after the
    /// poke.
    std::span<const float> read(unsigned age);
    /// That of the last frame read.
    unsigned age() const { return static_cast<unsigned>(m_seen - m_pokedAt); }

private:
    bool calibrate(FramePlace place);

    const Progress& m_progress;
    double m_amplitude;
    bool m_normalize;
    StreamReader m_sensor;
    Shape m_sensorShape;
    PixelTerms m_terms;
    StreamWriter m_mirror;
    BasicImage<double> m_rest;
    bool m_moved = false;
    std::vector<float> m_frame;
    std::uint64_t m_seen = 0;
    std::uint64_t m_pokedAt = 0;
};

} // namespace kiloloop
