#pragma once

#include "mvm/backend.h"

namespace kiloloop {

std::unique_ptr<Backend> makeResidentBackend(GpuKeeper& gpu, const BackendOptions& options);

} // namespace kiloloop
