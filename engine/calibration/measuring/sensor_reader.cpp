#include "calibration/measuring/sensor_reader.h"
#include "core/text.h"

namespace kiloloop {

SensorReader::SensorReader(const StreamFolder& folder, std::span<const CameraSpec> cameras, const Progress& progress)
    : m_progress(progress) {
    for (const CameraSpec& camera : cameras) {
        m_cameras.emplace_back(folder, camera, progress);
        m_values.resize(m_values.size() + camera.calibration->valueShape().elements());
    }
    m_shape = cameras.size() == 1 ? cameras[0].calibration->valueShape() : Shape{m_values.size()};
}

std::string SensorReader::names() const {
    std::vector<std::string> all;
    for (const CameraReader& camera : m_cameras) all.push_back(camera.stream().name());
    return fmt::format("\"{}\"", fmt::join(all, "\", \""));
}

std::vector<SensorProvenance> SensorReader::provenance() const {
    std::vector<SensorProvenance> all;
    for (const CameraReader& camera : m_cameras) all.push_back(camera.provenance());
    return all;
}

void SensorReader::watch() {
    for (CameraReader& camera : m_cameras) camera.watch();
}

void SensorReader::mark() {
    for (CameraReader& camera : m_cameras) camera.mark();
}

std::span<const float> SensorReader::read(unsigned age) {
    auto next = m_values.begin();
    for (CameraReader& camera : m_cameras) next = std::ranges::copy(camera.read(age), next).out;
    return m_values;
}

std::optional<unsigned> SensorReader::age() const {
    const auto [youngest, oldest] = std::ranges::minmax_element(m_cameras, {}, &CameraReader::age);
    return youngest->age() == oldest->age() ? std::optional{oldest->age()} : std::nullopt;
}

Duration SensorReader::awaitNextFrame() {
    std::vector<std::uint64_t> counts;
    for (const CameraReader& camera : m_cameras) counts.push_back(camera.stream().count());
    Duration lateness = Duration::max();
    for (std::size_t i = 0; i < counts.size(); ++i)
        lateness = std::min(lateness, m_cameras[i].awaitFrameAfter(counts[i]));
    return lateness;
}

Image SensorReader::average(std::size_t frames, std::size_t sensor) {
    CameraReader& camera = m_cameras[sensor];
    const SensorCalibration& calibration = camera.calibration();
    std::vector<double> sums(calibration.valueShape().elements());
    for (std::size_t frame = 0; frame < frames; ++frame) {
        m_progress.report(static_cast<double>(frame) / static_cast<double>(frames), "Averaging");
        std::ranges::transform(sums, camera.read(1), sums.begin(), std::plus{});
    }
    // Without alpha and the mask's own factor, which a loop applies anyway.
    Image image{calibration.valueShape()};
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const double mask = calibration.mask && calibration.mask->values[i] != 0 ? calibration.mask->values[i] : 1;
        image.values[i] = static_cast<float>(sums[i] / (static_cast<double>(frames) * mask * calibration.alpha));
    }
    const SensorProvenance made = camera.provenance();
    image.header = Provenance::of(made.dark || made.normalized || made.pixelGain ? "reference" : "mean");
    image.header.sensors = {made};
    return image;
}

} // namespace kiloloop
