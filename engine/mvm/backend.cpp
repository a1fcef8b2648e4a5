#include "mvm/backend.h"

#include "mvm/cpu/cpu_backend.h"

#include <array>

namespace kiloloop {

std::string_view nameOf(BackendKind kind) {
    constexpr std::array<std::string_view, 3> kNames{"cpu", "cublas", "resident"};
    return kNames[static_cast<std::size_t>(kind)];
}

std::unique_ptr<Backend> makeBackend(BackendKind kind, DeviceId device, const BackendOptions& options) {
    return device.gpu ? makeGpuBackend(kind, GpuContext::of(*device.gpu), options) : makeCpuBackend(options);
}

} // namespace kiloloop
