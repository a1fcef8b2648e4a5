#include "calibration/measuring/poking_bench.h"

#include "core/text.h"
#include "stream/stream_images.h"

#include <algorithm>

namespace kiloloop {

PokingBench::PokingBench(const StreamFolder& folder, const MeasureRequest& request, const Progress& progress)
    : SensorReader(folder, request.sensor, request.slicing, request.calibration, progress),
      m_amplitude(request.amplitude), m_mirror(folder, request.mirror, request.stroke) {
    const Stream& mirror = m_mirror.stream();
    if (mirror.inode() == stream().inode()) throw SetupError{"The mirror and the sensor are the same stream."};
    m_rest = copyNewestFrame(mirror).image.decoded<double>();
    if (!std::ranges::all_of(m_rest.values, [](double value) { return std::isfinite(value); })) {
        throw Error{fmt::format("Stream \"{}\" holds NaN or an infinity.", request.mirror), "Zero the mirror first."};
    }
    const auto [lowest, highest] = std::ranges::minmax(m_rest.values);
    try {
        m_mirror.requireAllowed(std::array{lowest - m_amplitude, highest + m_amplitude},
                                fmt::format("Pokes of {:g}", m_amplitude));
    } catch (const SetupError& beyond) {
        throw SetupError{beyond.what(),
                         "Lower the amplitude, or first give the mirror a shape further from its stroke."};
    }
    watch(request.calibration); // It also finds a dead camera before the mirror is moved.
}

PokingBench::~PokingBench() {
    try {
        if (m_moved) m_mirror.write(m_rest.values, "Its first shape");
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): a loop has since forbidden that shape.
    }
}

void PokingBench::poke(const std::function<float(std::size_t)>& pattern) {
    if (m_mirror.takenOver()) {
        m_moved = false; // It is the other writer's now.
        throw Error{fmt::format("Another program wrote or re-created stream \"{}\" during the measurement.",
                                m_mirror.stream().name())};
    }
    std::vector<double> command(actuators());
    for (std::size_t i = 0; i < command.size(); ++i) command[i] = m_rest.values[i] + m_amplitude * pattern(i);
    m_moved = true;
    m_mirror.write(command, "A poke");
    mark();
}

} // namespace kiloloop
