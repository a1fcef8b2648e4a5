#include "sensor/centroids/centroider.h"

#include "core/prefetch.h"
#include "mvm/cpu/frame_kernels.h"
#include "sensor/centroids/centroid_kernels.h"

namespace kiloloop {

Centroider::Centroider(SensorCalibration sensor, FrameSource source)
    : m_sensor(std::move(sensor)), m_source(std::move(source)),
      m_weighted(std::ranges::any_of(m_sensor.pixels->weight, [](float weight) { return weight != 1; })),
      m_slopes(spots().used.size()), m_result{m_slopes, {}, {}} {
    for (const Subaperture& each : spots().subapertures)
        m_places.push_back(
            {{{m_sensor.slopeTerms(each.slopeX), each.slopeX}, {m_sensor.slopeTerms(each.slopeY), each.slopeY}}});
}

Range Centroider::pixelsOf(const FrameBand& band) const noexcept {
    const auto each = static_cast<parallel::Index>(pixelCount() / m_sensor.bands);
    return {band.index * each, (band.index + 1) * each};
}

void Centroider::calibrate(const FrameBand& band, Range pixels, float* to) noexcept {
    if (pixels.end <= pixels.begin) return;
    const PixelTerms& terms = *m_sensor.pixels;
    const std::byte* raw = m_source.slice(band.slice) + (pixels.begin - pixelsOf(band).begin) * sizeOf(m_source.type);
    decodeLight(m_source.type, raw, &terms.dark[pixels.begin], m_weighted ? &terms.weight[pixels.begin] : nullptr,
                {to, to + pixels.size()});
    if (pixels.begin == 0) m_totals = {};
    addToTotals({to, to + pixels.size()}, m_totals);
}

void Centroider::prefetchPixels(const FrameBand& band, Range pixels) const noexcept {
    const Range all = pixelsOf(band);
    const std::size_t size = sizeOf(m_source.type);
    if (const parallel::Index end = std::min(pixels.end, all.end); pixels.begin < end)
        prefetch<false>({m_source.slice(band.slice) + (pixels.begin - all.begin) * size, (end - pixels.begin) * size});
}

void Centroider::storeSlopes(const float* light, const float* x, const float* y) noexcept {
    float* slopes = m_slopes.data();
    slopes[0] = 0;
    std::size_t lit = 0;
    for (std::size_t i = 0; const auto& [alongX, alongY] : m_places) {
        const float ofSpot = light[i];
        slopes[alongX.place] = alongX.terms.slope(x[i], ofSpot);
        slopes[alongY.place] = alongY.terms.slope(y[i++], ofSpot);
        lit += ofSpot == 0 ? 0 : 1;
    }
    m_totals.lit = lit;
    m_totals.dark = m_places.size() - lit;
    if (m_totals.mostlyDark()) m_slopes[0] = NAN;
}

} // namespace kiloloop
