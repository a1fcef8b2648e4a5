#pragma once

#include "parallel/executor.h"
#include "tracks/workspace.h"

namespace kiloloop::tracks {

/// Queues a block of `threads` for each event. The workspace is for the whole batch.
void searchOnGpu(parallel::Executor& gpu, const BatchView& batch, const Workspace& workspace, unsigned threads);

/// The executor's threads take the events one at a time. Each thread has a workspace that fits the largest.
void searchOnCpu(parallel::Executor& cpu, const BatchView& batch, std::span<const Workspace> workspaces);

} // namespace kiloloop::tracks
