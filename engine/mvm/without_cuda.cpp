#include "core/error.h"
#include "mvm/backend.h"

namespace kiloloop {

std::unique_ptr<Backend> makeGpuBackend(BackendKind /*kind*/, GpuContext& /*gpu*/, const BackendOptions& /*options*/) {
    throw SetupError{"kiloloop was built without CUDA."};
}

} // namespace kiloloop
