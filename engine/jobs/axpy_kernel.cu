#include "jobs/axpy_kernel.h"

#include "parallel/for_each.h"

namespace kiloloop {

void addScaled(parallel::Executor& executor, float alpha, const float* x, float* y, std::size_t count) {
    parallel::forEach(executor, parallel::upTo(count),
                      [=] KILOLOOP_ANYWHERE(parallel::Index i) { y[i] = alpha * parallel::readOnly(x[i]) + y[i]; });
}

} // namespace kiloloop
