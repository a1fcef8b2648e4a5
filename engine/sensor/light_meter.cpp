#include "sensor/light_meter.h"

#include "mvm/cpu/frame_kernels.h"

#include <algorithm>

namespace kiloloop {
namespace {

/// The calibrated frame that gives zero.
std::vector<float> referenceFrameOf(const SensorCalibration& sensor) {
    std::vector<float> frame(sensor.alpha != 0 ? sensor.pixels->reference.size() : 0);
    for (std::size_t i = 0; i < frame.size(); ++i)
        frame[i] = static_cast<float>(-sensor.pixels->reference[i] / sensor.alpha);
    return frame;
}

} // namespace

LightMeter::LightMeter(const SensorCalibration& sensor, const SensorInput& input, std::string output,
                       const StreamStyle& style, const LightMeter* before)
    : m_input(&input), m_output(std::move(output)), m_terms(sensor.pixels) {
    if (sensor.spots) {
        m_sumIsLight = true;
        m_spotPhotometer = std::make_unique<SpotPhotometer>(sensor);
    } else {
        const std::vector<float> reference = referenceFrameOf(sensor);
        const PixelOptics optics{m_terms->weight, reference, sensor.flux == Flux::None, sensor.darkSubtracted};
        m_sumIsLight = isInteger(input.format.type) || optics.darkSubtracted || sensor.flux == Flux::Summed ||
                       sensor.light.minFlux || showsLitCamera(optics);
        if (m_sumIsLight || sensor.flux == Flux::Given) m_photometer = makePixelPhotometer(optics);
        if (m_photometer) m_pixels.resize(m_terms->weight.size());
    }
    const StreamFolder& folder = input.stream().folder();
    const bool unchanged = before != nullptr && before->m_input == &input;
    m_upstream = unchanged && before->m_upstream && !before->m_upstream->stale()
                     ? before->m_upstream
                     : LightReader::find(folder, input.stream().name());
    if (m_output.empty() || (!m_photometer && !m_spotPhotometer && !m_upstream)) return;
    const std::shared_ptr<LightWriter> old = before != nullptr ? before->m_downstream : nullptr;
    m_downstream = old && old->serves(m_output) ? old : std::make_shared<LightWriter>(folder, m_output, style);
}

std::optional<Light> LightMeter::passOn(std::optional<Light> light) noexcept {
    if (light && m_downstream) m_downstream->publish(*light);
    return light;
}

std::optional<Light> LightMeter::pollUpstream() noexcept {
    return passOn(m_upstream ? m_upstream->poll() : std::nullopt);
}

void LightMeter::noteEarlyBand(const FrameBand& band) noexcept {
    if (m_spotPhotometer) m_spotPhotometer->readEarlyBand(m_input->source, band);
}

std::optional<Light> LightMeter::measurePixels(const Reconstructor& reconstructor, const FrameBand& band) noexcept {
    if (!reconstructor.hostPixels().empty()) return m_photometer->measure(reconstructor.hostPixels());
    decodeLight(m_input->source.type, m_input->source.slice(band.slice), m_terms->dark.data(), m_terms->weight.data(),
                m_pixels);
    return m_photometer->measure(m_pixels);
}

std::optional<Light> LightMeter::measure(const Reconstructor& reconstructor, const FrameBand& band) noexcept {
    const std::optional<Light> reported = pollUpstream();
    if ((!m_photometer && !m_spotPhotometer) || (m_upstream && m_upstream->live())) return reported;
    m_measured = m_photometer ? measurePixels(reconstructor, band)
                              : m_spotPhotometer->measure(m_input->source, band, reconstructor);
    const std::optional<Light> light = m_measured;
    m_sumIsLight = m_sumIsLight || (light && std::abs(light->flux - band.flux) < band.flux / 10);
    return passOn(m_sumIsLight ? light : std::nullopt);
}

void LightMeter::reportUnusable() noexcept {
    if (!m_measured || !m_sumIsLight) return;
    m_measured->snr = 0;
    passOn(m_measured);
}

bool LightMeter::outdated() const {
    if (m_input == nullptr) return false;
    const Stream& input = m_input->stream();
    if (m_downstream && !m_downstream->serves(m_output)) return true;
    return m_upstream ? m_upstream->stale() : LightReader::find(input.folder(), input.name()) != nullptr;
}

} // namespace kiloloop
