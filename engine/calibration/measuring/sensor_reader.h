#pragma once

#include "calibration/measuring/camera_reader.h"
#include <deque>

namespace kiloloop {

/// Reads one sensor or several as one, whose values are theirs one after another.
class SensorReader {
public:
    SensorReader(const StreamFolder& folder, std::span<const CameraSpec> cameras, const Progress& progress);

    const Shape& shape() const { return m_shape; }
    const std::deque<CameraReader>& cameras() const { return m_cameras; }
    /// For a message: their streams, in quotes.
    std::string names() const;
    std::vector<SensorProvenance> provenance() const;

    /// These three are as for one camera.
    void watch();
    void mark();
    std::span<const float> read(unsigned age);
    /// That of the last frames read, unless theirs differ.
    std::optional<unsigned> age() const;
    /// Returns as soon as each has sent a new frame, and gives how long ago the last was written.
    Duration awaitNextFrame();

    /// Of that sensor's coming frames: a dark where it has no calibration, and otherwise a reference.
    Image average(std::size_t frames, std::size_t sensor = 0);

private:
    const Progress& m_progress;
    std::deque<CameraReader> m_cameras;
    Shape m_shape;
    std::vector<float> m_values;
};

} // namespace kiloloop
