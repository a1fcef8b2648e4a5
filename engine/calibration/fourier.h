#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

struct kiss_fftnd_state;

namespace kiloloop {

/// The forward transform over one or more axes, without any scaling.
class Fourier {
public:
    explicit Fourier(const std::vector<int>& axes);
    void transform(std::span<std::complex<float>> values);

private:
    std::shared_ptr<kiss_fftnd_state> m_plan;
};

} // namespace kiloloop
