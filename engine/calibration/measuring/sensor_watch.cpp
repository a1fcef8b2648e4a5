#include "calibration/measuring/sensor_watch.h"

#include "core/error.h"
#include "core/text.h"
#include "sensor/spot_photometer.h"

#include <algorithm>
#include <numeric>

namespace kiloloop {
namespace {

constexpr unsigned kMaxRepeats = 3;
/// A response that is not divided by the flux is wrong by whatever the light has changed.
constexpr double kLowFluxOfRawPixels = 0.4;
/// More than any slope, in pixels.
constexpr double kMinCameraCounts = 20;

} // namespace

SensorWatch::SensorWatch(const Stream& sensor, const SensorCalibration& calibration)
    : m_name(sensor.name()), m_calibration(calibration), m_normalised(calibration.flux != Flux::None),
      m_integers(isInteger(sensor.layout().type)), m_upstream(LightReader::find(sensor.folder(), sensor.name())) {
    m_light.arm(true, Clock::now());
}

// Slopes and normalised frames have the same size whatever the light, so these mistakes would not show later.
void SensorWatch::requireUsableLight(std::span<const float> pixels) const {
    const SpotCalibration* spots = m_calibration.spots.get();
    std::vector<float> used;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
        if (m_calibration.pixels->weight[i] != 0) used.push_back(pixels[i]);
    }
    constexpr std::size_t kEnoughToJudge = 64;
    if (used.size() < kEnoughToJudge || m_calibration.light.lowFlux == 0 || (spots == nullptr && !m_normalised)) return;
    std::ranges::sort(used);
    // Noise about a subtracted dark is as often negative as positive, and as far.
    const std::size_t tail = used.size() / 50;
    if (m_calibration.darkSubtracted && used[used.size() - 1 - tail] < -2 * used[tail] &&
        std::reduce(used.begin(), used.end(), 0.0) < -0.2 * used[tail] * static_cast<double>(used.size())) {
        throw Error{fmt::format("Sensor \"{}\" looks dark: low flux.", m_name),
                    "Open the shutter, or take the dark again with it shut."};
    }
    if (spots == nullptr || m_calibration.darkSubtracted || spots->lenslets.window() < 4 ||
        used[tail] <= spots->lenslets.threshold + 10)
        return;
    throw Error{fmt::format("The background of sensor \"{}\", about {:.0f} counts, is above its 'threshold', and would "
                            "count in every centroid.",
                            m_name, used[used.size() / 4]),
                "Take a dark first, or raise 'threshold'."};
}

void SensorWatch::learn(std::span<const float> pixels) {
    requireUsableLight(pixels);
    if (m_calibration.spots) {
        m_photometer = std::make_unique<SpotPhotometer>(m_calibration);
        return;
    }
    const PixelOptics optics{m_calibration.pixels->weight, pixels, true, m_calibration.darkSubtracted};
    const double mean = std::reduce(pixels.begin(), pixels.end(), 0.0) / static_cast<double>(pixels.size());
    const bool bright = mean > kMinCameraCounts && std::ranges::min(pixels) > -mean;
    if (m_integers || optics.darkSubtracted || m_calibration.flux == Flux::Summed || bright || showsLitCamera(optics))
        m_photometer = makePixelPhotometer(optics);
}

bool SensorWatch::acceptsLight(const std::optional<Light>& light) {
    if (!light) return true;
    if (light->corrupt) return false;
    LightLimits limits;
    if (!m_normalised && light->method != Light::Method::Spots) limits.lowFlux = kLowFluxOfRawPixels;
    const LightInterlock::Verdict verdict = m_light.judge(*light, limits, Clock::now());
    if (verdict == LightInterlock::Verdict::Dark) {
        throw Error{fmt::format("The light on stream \"{}\" went during the measurement: low flux.", m_name),
                    "Check the source and the shutter, or lower the amplitude, and measure again."};
    }
    return verdict == LightInterlock::Verdict::Lit;
}

bool SensorWatch::accepts(std::span<const float> pixels) {
    if (m_frames == 0) learn(pixels);
    const bool repeated = std::ranges::equal(pixels, m_last);
    m_last.assign(pixels.begin(), pixels.end());
    if (++m_frames <= kFirstFrames && repeated) m_noisy = false;

    std::optional<Light> light = m_upstream ? m_upstream->poll() : std::nullopt;
    if (m_photometer && !(m_upstream && m_upstream->live())) light = m_photometer->measure(pixels);
    const bool lit = acceptsLight(light);
    m_repeats = repeated && m_noisy ? m_repeats + 1 : 0;
    if (m_repeats >= kMaxRepeats) {
        throw Error{fmt::format("The frames of stream \"{}\" stopped changing during the measurement.", m_name),
                    "The camera has frozen: restart it, and measure again."};
    }
    return lit && m_repeats == 0;
}

void SensorWatch::noteSilence() {
    if (m_upstream) std::ignore = acceptsLight(m_upstream->poll());
}

} // namespace kiloloop
