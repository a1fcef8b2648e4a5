#pragma once

#include "calibration/measuring/sensor_reader.h"
#include "mirror/mirror.h"

namespace kiloloop {

struct MeasureRequest {
    std::string mirror;
    std::string sensor;
    double amplitude = 0;
    /// One actuator at a time, rather than all of them in Hadamard patterns.
    bool zonal = false;
    /// Averaged for each push and each pull.
    unsigned frames = 2;
    LoopSettings calibration;
    Bounds stroke;
    Slicing slicing = Slicing::AsFlagged;
};

/// A sensor with a mirror to poke. The mirror is given back as it was found, however the measurement ends.
class PokingBench : public SensorReader {
public:
    PokingBench(const StreamFolder& folder, const MeasureRequest& request, const Progress& progress);
    PokingBench(const PokingBench&) = delete;
    PokingBench& operator=(const PokingBench&) = delete;
    ~PokingBench();

    std::size_t actuators() const { return m_rest.values.size(); }
    /// Moves each actuator from its rest by the amplitude times `pattern(actuator)`, and sets the mark.
    void poke(const std::function<float(std::size_t)>& pattern);

private:
    double m_amplitude;
    Mirror m_mirror;
    BasicImage<double> m_rest;
    bool m_moved = false;
};

} // namespace kiloloop
