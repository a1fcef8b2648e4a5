#pragma once

namespace kiloloop::test {

/// Runs a kernel that aborts, which leaves the process's context on gpu0 in error for good.
void causeGpuFault();

} // namespace kiloloop::test
