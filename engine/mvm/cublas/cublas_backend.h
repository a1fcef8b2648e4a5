#pragma once

#include "mvm/backend.h"

namespace kiloloop {

std::unique_ptr<Backend> makeCublasBackend(GpuKeeper& gpu, const BackendOptions& options);

} // namespace kiloloop
