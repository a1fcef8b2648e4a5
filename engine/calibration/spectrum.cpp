#include "calibration/spectrum.h"

#include "calibration/fourier.h"

#include <numbers>
#include <numeric>

namespace kiloloop {

std::vector<double> powerSpectrum(std::span<const float> samples, std::size_t length) {
    if (length < 2 || samples.size() < length) return {};
    const auto count = static_cast<double>(length);
    const double windowPower = 3 * count / 8; // Hann's
    const std::size_t segments = (samples.size() - length) / (length / 2) + 1;
    Fourier fourier{{static_cast<int>(length)}};
    std::vector<std::complex<float>> values(length);
    std::vector<double> power(length / 2 + 1);
    for (std::size_t index = 0; index < segments; ++index) {
        const std::span<const float> segment = samples.subspan(index * (length / 2), length);
        const double mean = std::reduce(segment.begin(), segment.end(), 0.0) / count;
        for (std::size_t i = 0; i < length; ++i) {
            const double window = std::pow(std::sin(std::numbers::pi * static_cast<double>(i) / count), 2);
            values[i] = static_cast<float>(window * (segment[i] - mean));
        }
        fourier.transform(values);
        for (std::size_t k = 0; k < power.size(); ++k) {
            power[k] += 2 * std::norm(values[k]) / (windowPower * static_cast<double>(segments));
        }
    }
    return power;
}

} // namespace kiloloop
