#pragma once

#include "core/clock.h"

#include <optional>
#include <span>

namespace kiloloop {

/// The cores that this process may run on, together with `pinned`, and within its control group's quota.
unsigned coresWithinQuota(std::span<const int> pinned);

/// How many of this process's cores have lately been idle, on average. Nothing until that has been measured, and on a
/// host that does not count it. It reads a file a few times a second, so it is not for the frame path.
std::optional<double> idleCores();

/// The time for which the calling thread has had a core.
Duration threadCpuTime() noexcept;

} // namespace kiloloop
