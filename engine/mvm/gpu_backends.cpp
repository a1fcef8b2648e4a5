#include "mvm/cublas/cublas_backend.h"
#include "mvm/resident/resident_backend.h"

namespace kiloloop {

std::unique_ptr<Backend> makeGpuBackend(BackendKind kind, GpuContext& gpu, const BackendOptions& options) {
    return kind == BackendKind::Cublas ? makeCublasBackend(gpu, options) : makeResidentBackend(gpu, options);
}

} // namespace kiloloop
