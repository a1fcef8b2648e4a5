#pragma once

#include "core/progress.h"
#include "parallel/executor.h"
#include "tracks/workspace.h"

namespace kiloloop::tracks {

/// Queues a block of `threads` for each event. The memory has room for every event's workspace.
void searchOnGpu(parallel::Executor& gpu, const BatchView& batch, std::byte* memory, unsigned threads);

/// The executor's threads take the events one at a time. Each has `bytesEach` of the memory, enough for the largest.
void searchOnCpu(parallel::Executor& cpu, const BatchView& batch, std::byte* memory, std::size_t bytesEach,
                 const Progress& progress);

} // namespace kiloloop::tracks
