#pragma once

#include "mvm/backend.h"

namespace kiloloop {

std::unique_ptr<Backend> makeResidentBackend(GpuContext& gpu, const BackendOptions& options);

} // namespace kiloloop
