#include "calibration/measuring/sensor_reader.h"

#include "core/text.h"
#include "loop/building/image_checks.h"
#include "mvm/cpu/frame_kernels.h"
#include "parallel/for_each.h"

namespace kiloloop {
namespace {

Slicing slicingFor(const StreamFolder& folder, const std::string& name, LoopSettings& calibration) {
    calibration.loadImages(folder);
    const Shape slice = Stream{folder, name, Stream::Access::Look, Slicing::Ring}.layout().frameShape();
    const auto fits = [&](const ImageSource& source) { return source.image && source.image->shape.fits(slice); };
    return std::ranges::any_of(calibration.sensor().images, fits) ? Slicing::Ring : Slicing::AsFlagged;
}

} // namespace

SensorReader::SensorReader(const StreamFolder& folder, const std::string& name, Slicing slicing,
                           LoopSettings calibration, const Progress& progress)
    : m_progress(progress), m_normalize(calibration.sensor().flux == Flux::Summed),
      m_reader(folder, name, WaitMode::Semaphore,
               slicing == Slicing::Ring ? slicing : slicingFor(folder, name, calibration)),
      m_shape(stream().layout().frameShape()), m_frame(m_shape.elements()) {
    calibration.loadImages(folder);
    m_terms = makePixelTerms(calibration, m_shape, fmt::format("stream \"{}\"", name));
    m_mask = calibration[Role::Mask].image;
    mark();
}

void SensorReader::watch(const LoopSettings& calibration) {
    m_watch.emplace(stream(), calibration, m_terms.weight);
    for (std::size_t frame = 0; frame < SensorWatch::kFirstFrames; ++frame) read(1);
}

bool SensorReader::calibrate(FramePlace place) {
    const double light = gatherLight(stream().layout().type, stream().pixels(place.slice), m_terms.dark.data(),
                                     m_terms.weight.data(), m_frame);
    if (!stream().intact(place) || !std::isfinite(light) || (m_watch && !m_watch->accepts(m_frame))) return false;
    const double scale = scaleFor(1, m_normalize ? light : 1);
    for (float& value : m_frame) value = static_cast<float>(value * scale);
    return std::isfinite(scale);
}

std::span<const float> SensorReader::read(unsigned age) {
    constexpr Duration kTimeout = 5s;
    for (Instant deadline = Clock::now() + kTimeout; Clock::now() < deadline;) {
        m_progress.throwIfCancelled();
        const std::optional<FramePlace> place = m_reader.await(m_seen, 20ms);
        if (!place && m_watch) m_watch->noteSilence();
        if (!place) continue;
        m_seen = place->number;
        if (this->age() < age) deadline = Clock::now() + kTimeout;
        if (this->age() >= age && calibrate(*place)) return m_frame;
    }
    throw Error{fmt::format("No usable frame came on stream \"{}\" for {} seconds.", stream().name(), kTimeout / 1s),
                "Check that the camera runs, and has light and no NaN."};
}

Image SensorReader::average(std::size_t frames) {
    parallel::Executor cpu;
    std::vector<double> mean(m_frame.size());
    const auto count = static_cast<double>(frames);
    for (std::size_t frame = 0; frame < frames; ++frame) {
        m_progress.report(static_cast<double>(frame) / count, "Averaging");
        read(1);
        parallel::forEach(cpu, parallel::upTo(mean.size()), [&](parallel::Index i) { mean[i] += m_frame[i] / count; });
    }
    Image image{m_shape};
    // Without the mask's own factor, which a loop applies to a reference anyway.
    parallel::forEach(cpu, parallel::upTo(mean.size()), [&](parallel::Index i) {
        image.values[i] = static_cast<float>(m_mask && m_mask->values[i] != 0 ? mean[i] / m_mask->values[i] : mean[i]);
    });
    return image;
}

} // namespace kiloloop
