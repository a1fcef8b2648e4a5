#include "sensor/centroids/window_sample.h"

#include "mvm/cpu/frame_kernels.h"

#include <numbers>
#include <numeric>

namespace kiloloop {
namespace {

/// In an order of which any beginning is spread over the whole pupil, as even steps along the rows would not be.
std::vector<std::size_t> sampleCorners(const SensorCalibration& sensor, std::size_t maxWindows) {
    const std::vector<Subaperture>& all = sensor.spots->subapertures;
    auto stride = static_cast<std::size_t>(static_cast<double>(all.size()) / std::numbers::phi);
    while (std::gcd(stride, all.size()) != 1) ++stride;
    std::vector<std::size_t> corners(std::min(all.size(), maxWindows));
    for (std::size_t i = 0; i < corners.size(); ++i) {
        const Subaperture& each = all[i * stride % all.size()];
        corners[i] = each.y * sensor.shape[0] + each.x;
    }
    return corners;
}

} // namespace

std::span<const std::size_t> WindowSample::cornersOf(std::size_t group) const noexcept {
    const std::size_t first = group * WindowGroup::kSize;
    return std::span{m_corners}.subspan(first, std::min(WindowGroup::kSize, size() - first));
}

template <typename Visitor>
void WindowSample::forEachLine(std::size_t group, const Visitor& visit) const noexcept {
    for (std::size_t lane = 0; const std::size_t corner : cornersOf(group)) {
        for (std::size_t line = 0; line < m_pitch; ++line)
            visit(corner + line * m_frameWidth, line * m_pitch * WindowGroup::kSize + lane);
        ++lane;
    }
}

WindowSample::WindowSample(const SensorCalibration& sensor, std::size_t maxWindows)
    : m_frameWidth(sensor.shape[0]), m_pitch(sensor.spots->lenslets.window()),
      m_corners(sampleCorners(sensor, maxWindows)), m_values(m_pitch * m_pitch * WindowGroup::kSize),
      m_terms(groups() * m_values.size()), m_raw(m_terms.dark.size() * sizeof(double)) {
    std::ranges::fill(m_terms.weight, NAN);
    for (std::size_t group = 0; group < groups(); ++group) {
        forEachLine(group, [&](std::size_t first, std::size_t place) {
            place += group * m_values.size();
            for (std::size_t i = first; i < first + m_pitch; ++i, place += WindowGroup::kSize) {
                m_terms.dark[place] = sensor.pixels->dark[i];
                if (sensor.pixels->weight[i] != 0) m_terms.weight[place] = sensor.pixels->weight[i];
            }
        });
    }
}

void WindowSample::read(const FrameSource& source, const FrameBand& band, std::size_t group) noexcept {
    const std::size_t count = source.sliceBytes / sizeOf(source.type);
    const std::size_t begin = band.index * count;
    visitPixelType(source.type, [&, pitch = m_pitch]<typename Pixel>(Pixel) {
        const auto* pixels = reinterpret_cast<const Pixel*>(source.slice(band.slice));
        Pixel* raw = reinterpret_cast<Pixel*>(m_raw.data()) + group * m_values.size();
        // Another core has written these lines, and they come much sooner when they are asked for together.
        forEachLine(group, [&](std::size_t first, std::size_t /*place*/) {
            if (first - begin < count) __builtin_prefetch(&pixels[first - begin]);
        });
        forEachLine(group, [&](std::size_t first, std::size_t place) {
            if (first - begin >= count) return;
            for (std::size_t x = 0; x < pitch; ++x) raw[place + x * WindowGroup::kSize] = pixels[first - begin + x];
        });
    });
}

WindowGroup WindowSample::calibrate(PixelType type, std::size_t group) noexcept {
    const std::size_t first = group * m_values.size();
    decodeLight(type, &m_raw[first * sizeOf(type)], &m_terms.dark[first], &m_terms.weight[first], m_values);
    return {m_values.data(), m_pitch, cornersOf(group).size()};
}

WindowGroup WindowSample::take(std::span<const float> frame, std::size_t group) noexcept {
    std::ranges::fill(m_values, NAN);
    const float* weight = &m_terms.weight[group * m_values.size()];
    forEachLine(group, [&](std::size_t first, std::size_t place) {
        for (std::size_t i = first; i < first + m_pitch; ++i, place += WindowGroup::kSize) {
            if (!std::isnan(weight[place])) m_values[place] = frame[i];
        }
    });
    return {m_values.data(), m_pitch, cornersOf(group).size()};
}

} // namespace kiloloop
