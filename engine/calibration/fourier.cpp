#include "calibration/fourier.h"

#include <kiss_fftnd.h>

namespace kiloloop {

Fourier::Fourier(const std::vector<int>& axes)
    : m_plan(kiss_fftnd_alloc(axes.data(), static_cast<int>(axes.size()), 0, nullptr, nullptr), kiss_fft_free) {}

void Fourier::transform(std::span<std::complex<float>> values) {
    auto* data = reinterpret_cast<kiss_fft_cpx*>(values.data());
    kiss_fftnd(m_plan.get(), data, data);
}

} // namespace kiloloop
