#pragma once

#include "core/random.h"
#include "support/site.h"

#include <deque>

namespace kiloloop::test {

struct BenchDesign {
    enum class Sensor : std::uint8_t { Pixels, Shack };

    /// `Pixels` is a lit disc that is linear in the mirror's shape, as a pyramid's pupils nearly are.
    Sensor sensor = Sensor::Pixels;
    std::size_t actuators = 25;
    /// Pixels across the camera, or lenslets of 8 pixels.
    std::size_t side = 20;
    unsigned delay = 2;
    std::uint64_t seed = 1;
    bool dark = true;
    bool normalize = false;
    double threshold = 0;
};

/// A camera on stream "in" and a mirror of stroke 1 on "out", with photon and read noise, bias, delay and turbulence.
/// Loop "main" controls it, behind loop "wfs" for a Shack-Hartmann. It is stepped, so no result depends on the load.
class OpticalBench {
public:
    explicit OpticalBench(const BenchDesign& design = {});

    /// Writes NAME/matrix.fits and NAME/modes.fits, from the response with that much relative error.
    void invert(const std::string& name, double error = 0, double cut = 0.05);
    /// With the calibration "cal" unless `keys` name another. It has then seen some frames.
    void start(const std::string& keys = {});
    /// Closes the loop and lets it settle. Throws if it does not stay closed.
    void close(std::size_t frames = 100);

    Values frame();
    void send(std::span<const float> frame);
    /// Returns the furthest that any actuator came from where it began.
    float step(std::size_t frames);
    /// Says how many frames it took, up to `most`.
    std::size_t stepUntilOpen(std::size_t most);

    bool closed() const;
    QString reason() const;
    Values mirror() const;
    /// Of what the sensor sees, in the mirror's units.
    double residualRms() const;

    Site site;
    /// These may change at any time. Light is a multiple of 1000 counts in a bright pixel.
    double light = 1;
    double sky = 0;
    double readNoise = 3;
    double wind = 0.004;
    double vibration = 0;
    double opticalGain = 1;
    /// In each pixel, as the dark has it.
    Values bias;
    /// Sky in each pixel, besides `sky`; empty for none.
    Values strayLight;
    Values air;
    /// Of all frames so far.
    float largestStep = 0;

private:
    Values signalFor(const Values& shape) const;
    float normal() { return randomNormal(m_draw++); }

    BenchDesign m_design;
    std::uint64_t m_draw;
    Shape m_camera;
    Shape m_signal;
    Values m_flat;
    Values m_response;
    std::deque<Values> m_onItsWay;
    std::size_t m_frames = 0;
    std::shared_ptr<Loop> m_loop;
    std::shared_ptr<Loop> m_slopes;
    std::optional<Stream> m_mirror;
    std::optional<Stream> m_timing;
};

} // namespace kiloloop::test
