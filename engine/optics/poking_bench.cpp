#include "optics/poking_bench.h"

#include "core/text.h"
#include "loop/ports.h"
#include "stream/stream_images.h"

#include <algorithm>

namespace kiloloop {

PokingBench::PokingBench(const StreamFolder& folder, const MeasureRequest& request, const Progress& progress)
    : SensorReader(folder, request.sensor, request.calibration, progress), m_amplitude(request.amplitude),
      m_mirror(folder, request.mirror) {
    const Stream& mirror = m_mirror.stream();
    if (mirror.inode() == stream().inode()) throw SetupError{"The mirror and the sensor are the same stream."};
    requireUnrounded(mirror, "the pokes");
    try {
        m_mirror.drive();
    } catch (const SetupError& busy) {
        throw Error{busy.what(), "If a loop is closed on it, open that."};
    }
    m_rest = copyNewestFrame(mirror).image.decoded<double>();
    if (!std::ranges::all_of(m_rest.values, [](double value) { return std::isfinite(value); })) {
        throw Error{fmt::format("Stream \"{}\" holds NaN or an infinity.", request.mirror), "Zero the mirror first."};
    }
    const auto [lowest, highest] = std::ranges::minmax(m_rest.values);
    const auto low = static_cast<float>(lowest - m_amplitude);
    const auto high = static_cast<float>(highest + m_amplitude);
    if (!std::isfinite(low) || !std::isfinite(high) || low < request.stroke.low || high > request.stroke.high) {
        throw SetupError{fmt::format("Pokes of {:g} would take the mirror from {:g} to {:g}, beyond its stroke.",
                                     m_amplitude, low, high),
                         "Lower the amplitude, or zero the mirror first."};
    }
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
    mark();
}

} // namespace kiloloop
