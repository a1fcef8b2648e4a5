#pragma once

#include "config/json.h"
#include "loop/settings.h"

namespace kiloloop {

/// The answer to the command `image`: the `shape` and `values` of the image that a key has in force or, with `index`,
/// of that one along its last axis. A sensor's key may be named as INPUT.KEY.
Json imageAnswer(const LoopSettings& settings, const std::string& key, std::optional<std::size_t> index);

} // namespace kiloloop
