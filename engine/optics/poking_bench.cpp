#include "optics/poking_bench.h"

#include "core/text.h"
#include "loop/image_checks.h"
#include "mvm/cpu/frame_kernels.h"

#include <algorithm>

namespace kiloloop {
namespace {

constexpr Duration kPatience = 5s;

PixelTerms termsFor(const StreamFolder& folder, const MeasureRequest& request, const Shape& shape) {
    LoopSettings settings = request.calibration;
    settings.loadImages(folder);
    return makePixelTerms(settings, shape, fmt::format("stream \"{}\"", request.sensor));
}

} // namespace

PokingBench::PokingBench(const StreamFolder& folder, const MeasureRequest& request, const Progress& progress)
    : m_progress(progress), m_amplitude(request.amplitude), m_normalize(request.calibration.flux == Flux::Summed),
      m_sensor(folder, request.sensor, WaitMode::Semaphore), m_sensorShape(m_sensor.stream().layout().frameShape()),
      m_terms(termsFor(folder, request, m_sensorShape)), m_mirror(folder, request.mirror),
      m_frame(m_sensorShape.elements()) {
    const Stream& mirror = m_mirror.stream();
    if (mirror.inode() == m_sensor.stream().inode()) throw SetupError{"The mirror and the sensor are the same stream."};
    if (isInteger(mirror.layout().type)) {
        throw SetupError{fmt::format("Stream \"{}\" holds {}, which would round the pokes.", request.mirror,
                                     nameOf(mirror.layout().type)),
                         "Use a stream of f32 or f64."};
    }
    try {
        m_mirror.drive();
    } catch (const SetupError& busy) {
        throw Error{busy.what(), "If a loop is closed on it, open that."};
    }
    m_rest = copyNewestFrame(mirror).image.decoded<double>();
    if (!std::ranges::all_of(m_rest.values, [](double value) { return std::isfinite(value); })) {
        throw Error{fmt::format("Stream \"{}\" holds NaN or an infinity.", request.mirror), "Zero the mirror first."};
    }
    m_seen = m_pokedAt = m_sensor.stream().count();
    read(1); // A dead camera is found before the mirror is moved.
}

PokingBench::~PokingBench() {
    if (m_moved) m_mirror.publish<double>(m_rest.values);
}

void PokingBench::poke(const std::function<float(std::size_t)>& pattern) {
    if (m_mirror.intruded() || m_mirror.stream().stale()) {
        m_moved = false; // It is the other writer's now.
        throw Error{fmt::format("Another program wrote or re-created stream \"{}\" during the measurement.",
                                m_mirror.stream().name())};
    }
    std::vector<double> command(actuators());
    for (std::size_t i = 0; i < command.size(); ++i) command[i] = m_rest.values[i] + m_amplitude * pattern(i);
    m_moved = true;
    m_mirror.publish<double>(command);
    m_seen = m_pokedAt = m_sensor.stream().count();
}

bool PokingBench::calibrate(FramePlace place) {
    const Stream& sensor = m_sensor.stream();
    const double light = gatherLight(sensor.layout().type, sensor.pixels(place.slice), m_terms.dark.data(),
                                     m_terms.weight.data(), m_frame);
    const double scale = scaleFor(1, m_normalize ? light : 1);
    for (float& value : m_frame) value = static_cast<float>(value * scale);
    return sensor.intact(place) && std::isfinite(light * scale);
}

std::span<const float> PokingBench::read(unsigned age) {
    for (Instant deadline = Clock::now() + kPatience; Clock::now() < deadline;) {
        if (m_progress.cancelled()) throw Cancelled{};
        const std::optional<FramePlace> place = m_sensor.await(m_seen, 20ms);
        if (!place) continue;
        m_seen = place->number;
        if (this->age() < age) deadline = Clock::now() + kPatience;
        if (this->age() >= age && calibrate(*place)) return m_frame;
    }
    throw Error{
        fmt::format("No usable frame came on stream \"{}\" for {} seconds.", m_sensor.stream().name(), kPatience / 1s),
        "Check that the camera runs, and has light and no NaN."};
}

} // namespace kiloloop
