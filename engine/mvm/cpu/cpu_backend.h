#pragma once

#include "mvm/backend.h"

namespace kiloloop {

std::unique_ptr<Backend> makeCpuBackend(const BackendOptions& options);

} // namespace kiloloop
