#include "support/optical_bench.h"

#include "calibration/inverting/inversion.h"
#include "core/text.h"
#include "support/suite.h"

#include <numeric>

namespace kiloloop::test {
namespace {

constexpr std::size_t kSpotPitch = 8;
constexpr float kBrightCounts = 1000;

} // namespace

OpticalBench::OpticalBench(const BenchDesign& design)
    : air(design.actuators), m_design(design), m_draw(randomSequence(design.seed)),
      m_onItsWay(design.delay, Values(design.actuators)) {
    const std::size_t side = design.side;
    const bool shack = design.sensor == BenchDesign::Sensor::Shack;
    m_camera = shack ? Shape{side * kSpotPitch, side * kSpotPitch} : Shape{side, side};
    m_signal = shack ? Shape{side, 2 * side} : m_camera;
    m_flat.assign(m_signal.elements(), 0);
    const double centre = static_cast<double>(side - 1) / 2;
    for (std::size_t i = 0; i < m_flat.size() && !shack; ++i) {
        const std::size_t row = i / side;
        m_flat[i] = std::hypot(static_cast<double>(i % side) - centre, static_cast<double>(row) - centre) < centre
                        ? kBrightCounts
                        : 0;
    }
    const float flux = std::reduce(m_flat.begin(), m_flat.end());
    const float strength = 1 / std::sqrt(static_cast<float>(design.actuators));
    for (std::size_t actuator = 0; actuator < design.actuators; ++actuator) {
        Values image(m_flat.size());
        for (std::size_t i = 0; i < image.size(); ++i) image[i] = strength * normal() * (shack ? 1 : 0.4F * m_flat[i]);
        const float gained = shack ? 0 : std::reduce(image.begin(), image.end()) / flux; // A mirror makes no light.
        for (std::size_t i = 0; i < image.size(); ++i) m_response.push_back(image[i] - gained * m_flat[i]);
    }
    for (float& value : air) value = 0.08F * normal();
    bias = randomValues(m_camera.elements(), design.seed, 2, 100);
    site.writeImage("dark.fits", m_camera, bias);
    Values reference = m_flat;
    for (std::size_t i = 0; i < reference.size() && !design.dark && !shack; ++i) reference[i] += bias[i];
    site.writeImage("reference.fits", m_signal, reference);
    invert("cal");
    site.create("in", m_camera, PixelType::U16);
    site.create("out", {design.actuators});
    m_mirror.emplace(site.streams(), "out", Stream::Access::Look);
}

void OpticalBench::invert(const std::string& name, double error, double cut) {
    Image response{m_signal.stacked(m_design.actuators)};
    const double scale = m_design.normalize ? 1 / std::reduce(m_flat.begin(), m_flat.end(), 0.0) : 1;
    for (std::size_t i = 0; i < m_response.size(); ++i)
        response.values[i] = static_cast<float>(scale * m_response[i] * (1 + error * normal()));
    Inversion{site.streams(), {ImageSource::taken(std::move(response)), {}, {}}, {}, {}}.inverse({cut}).save(
        site.file(name), Overwrite::Allow);
}

void OpticalBench::start(const std::string& keys) {
    const std::string dark = m_design.dark ? "dark = 'dark.fits'\n" : "";
    const std::string own =
        keys + "\nstroke = 1\nstale_seconds = 100\ntelemetry_frames = 64\n" +
        (keys.find("matrix") == std::string::npos ? "matrix = 'cal/matrix.fits'\nmodes = 'cal/modes.fits'\n" : "");
    if (m_design.sensor == BenchDesign::Sensor::Shack) {
        site.start(
            fmt::format(
                "[[loop]]\nname = 'wfs'\nkind = 'slopes'\ninput = 'in'\noutput = 'slopes'\ngrid = {}\npitch = {}\n"
                "threshold = {}\ntelemetry_frames = 64\n{}",
                m_design.side, kSpotPitch, m_design.threshold, dark) +
            qt(mainLoop("control", own)).replace("input = 'in'", "input = 'slopes'").toStdString());
        m_slopes = site.engine().loop("wfs");
    } else {
        site.start(mainLoop(
            "control", fmt::format("{}{}reference = 'reference.fits'\nnormalize = {}", own, dark, m_design.normalize)));
    }
    m_loop = site.engine().loop("main");
    m_timing.emplace(site.streams(), "main_timing", Stream::Access::Look);
    step(20);
}

void OpticalBench::close(std::size_t frames) {
    site.ask("close");
    step(frames);
    if (!closed()) throw Error{"A healthy loop opened: " + reason().toStdString()};
}

Values OpticalBench::signalFor(const Values& shape) const {
    Values signal = m_flat;
    for (std::size_t actuator = 0; actuator < shape.size(); ++actuator) {
        const float* image = &m_response[actuator * signal.size()];
        const auto amount = static_cast<float>(opticalGain * shape[actuator]);
        for (std::size_t i = 0; i < signal.size(); ++i) signal[i] += amount * image[i];
    }
    if (m_design.sensor == BenchDesign::Sensor::Pixels) return signal;
    const std::size_t side = m_design.side;
    Values spots(m_camera.elements());
    for (std::size_t lenslet = 0; lenslet < side * side; ++lenslet) {
        std::array<std::array<float, kSpotPitch>, 2> profile{};
        for (std::size_t i = 0; i < 2 * kSpotPitch; ++i) {
            const std::size_t axis = i / kSpotPitch;
            const float distance = static_cast<float>(i % kSpotPitch) - 3.5F - signal[axis * side * side + lenslet];
            profile[axis][i % kSpotPitch] = std::exp(-distance * distance / 2);
        }
        float* corner = &spots[kSpotPitch * (lenslet / side * m_camera[0] + lenslet % side)];
        for (std::size_t i = 0; i < kSpotPitch * kSpotPitch; ++i)
            corner[i / kSpotPitch * m_camera[0] + i % kSpotPitch] =
                kBrightCounts * profile[0][i % kSpotPitch] * profile[1][i / kSpotPitch];
    }
    return spots;
}

Values OpticalBench::frame() {
    m_onItsWay.push_back(mirror());
    m_onItsWay.pop_front();
    Values shape = m_onItsWay.front();
    const double shake = vibration * std::sin(0.3 * static_cast<double>(++m_frames));
    for (std::size_t i = 0; i < air.size(); ++i) {
        air[i] = static_cast<float>(0.999 * air[i] + wind * normal());
        shape[i] +=
            air[i] + static_cast<float>(shake * (2 * static_cast<double>(i) / static_cast<double>(air.size()) - 1));
    }
    Values pixels = signalFor(shape);
    for (std::size_t i = 0; i < pixels.size(); ++i) {
        const double photons = std::max(light * pixels[i], 0.0) + sky + (strayLight.empty() ? 0 : strayLight[i]);
        pixels[i] = static_cast<float>(bias[i] + photons + std::sqrt(photons + readNoise * readNoise) * normal());
    }
    return pixels;
}

void OpticalBench::send(std::span<const float> frame) {
    // The timing ring is written last, and a frame that the slopes loop rejects goes no further.
    const auto dealtWith = [&] {
        return m_timing->count() + m_loop->metrics().rejected() + (m_slopes ? m_slopes->metrics().rejected() : 0);
    };
    const Values before = mirror();
    const std::uint64_t count = dealtWith();
    site["in"].publish(frame);
    for (const Instant deadline = Clock::now() + kTimeout; dealtWith() == count; std::this_thread::yield()) {
        if (Clock::now() > deadline) throw Error{"A frame got no result."};
    }
    largestStep = std::max(largestStep, largestDifference(mirror(), before));
}

float OpticalBench::step(std::size_t frames) {
    const Values before = mirror();
    float furthest = 0;
    for (std::size_t i = 0; i < frames; ++i) {
        send(frame());
        furthest = std::max(furthest, largestDifference(mirror(), before));
    }
    return furthest;
}

std::size_t OpticalBench::stepUntilOpen(std::size_t most) {
    std::size_t frames = 0;
    for (; frames < most && closed(); ++frames) step(1);
    return frames;
}

bool OpticalBench::closed() const {
    return m_loop->status().openReason == OpenReason::None;
}

QString OpticalBench::reason() const {
    return qt(whyOpen(m_loop->status().openReason));
}

Values OpticalBench::mirror() const {
    Values shape(air.size());
    decodePixels<float>(PixelType::F32, m_mirror->pixels(0), shape);
    return shape;
}

double OpticalBench::residualRms() const {
    Values left = mirror();
    for (std::size_t i = 0; i < left.size(); ++i) left[i] += air[i];
    return std::sqrt(sumOfSquares(left) / static_cast<double>(left.size()));
}

} // namespace kiloloop::test
