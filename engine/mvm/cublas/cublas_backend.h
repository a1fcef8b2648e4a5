#pragma once

#include "mvm/backend.h"

namespace kiloloop {

std::unique_ptr<Backend> makeCublasBackend(GpuContext& gpu, const BackendOptions& options);

} // namespace kiloloop
