#pragma once

#include "mvm/mvm_spec.h"
#include "mvm/reconstructor.h"
#include <functional>

namespace kiloloop {

/// Puts a spec on some devices.
using ReconstructorFactory = std::function<std::unique_ptr<Reconstructor>(const MvmSpec&)>;

/// A matrix on devices, and a vector in host memory for it to multiply. The rules of `Reconstructor` hold.
class HostProduct {
public:
    /// Of `spec`, only the matrix, `control` and the modes count.
    HostProduct(const MvmSpec& spec, const ReconstructorFactory& make)
        : m_vector(spec.matrix->columns()), m_devices(make(reading(spec, m_vector))) {}

    /// `spec`, made to multiply `vector` as it is.
    static MvmSpec reading(const MvmSpec& spec, std::span<float> vector) {
        return {.matrix = spec.matrix,
                .pixels = std::make_shared<const PixelTerms>(vector.size()),
                .control = spec.control,
                .modes = spec.modes,
                .source = {.memory = std::as_writable_bytes(vector), .sliceBytes = vector.size_bytes()}};
    }

    Reconstructor& devices() const noexcept { return *m_devices; }
    /// The devices' `complete` then gives the result.
    void submit(std::span<const float> vector) noexcept {
        std::ranges::copy(vector, m_vector.begin());
        m_devices->submit({});
    }

private:
    AlignedVector<float> m_vector;
    std::unique_ptr<Reconstructor> m_devices;
};

} // namespace kiloloop
