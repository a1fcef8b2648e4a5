#pragma once

#include "parallel/executor.h"

namespace kiloloop {

/// Replaces y with `alpha x + y`, wherever the executor runs.
void addScaled(parallel::Executor& executor, float alpha, const float* x, float* y, std::size_t count);

} // namespace kiloloop
