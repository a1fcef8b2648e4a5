#pragma once

#include "service/engine.h"

namespace kiloloop {

/// Clears one channel of a mirror, or with no name all of them in one step. A loop that is closed on a channel is
/// zeroed, and stays closed. If something else is writing one, it throws and clears none.
void zeroChannels(Engine& engine, Loop& mirror, const std::string& only);

} // namespace kiloloop
