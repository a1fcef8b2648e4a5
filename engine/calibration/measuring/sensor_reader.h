#pragma once

#include "calibration/measuring/sensor_watch.h"
#include "core/progress.h"

namespace kiloloop {

/// Reads a sensor's frames with the dark, pixel gain, mask and normalisation of `calibration`, as a loop would.
class SensorReader {
public:
    /// A stream with three axes is also taken for a ring where the calibration has the shape of one slice.
    SensorReader(const StreamFolder& folder, const std::string& name, Slicing slicing, LoopSettings calibration,
                 const Progress& progress);

    const Stream& stream() const { return m_reader.stream(); }
    const Shape& shape() const { return m_shape; }

    /// Each frame's age is counted from the moment of this call.
    void mark() { m_seen = m_marked = stream().count(); }
    /// The first whole, finite frame that is later than the last one read, and at least that many after the mark.
    std::span<const float> read(unsigned age);
    /// That of the last frame read.
    unsigned age() const { return static_cast<unsigned>(m_seen - m_marked); }

    /// Of the coming frames: a dark where there is no calibration, and otherwise a reference.
    Image average(std::size_t frames);

protected:
    /// From now on, `read` throws if the light goes or the camera freezes. It reads a few frames to judge by.
    void watch(const LoopSettings& calibration);

private:
    bool calibrate(FramePlace place);

    const Progress& m_progress;
    bool m_normalize;
    StreamReader m_reader;
    Shape m_shape;
    PixelTerms m_terms{0};
    std::shared_ptr<const Image> m_mask;
    std::optional<SensorWatch> m_watch;
    std::vector<float> m_frame;
    std::uint64_t m_seen = 0;
    std::uint64_t m_marked = 0;
};

} // namespace kiloloop
