#pragma once

#include "config/json.h"

#include <toml++/toml.h>

namespace kiloloop {

/// The value of `key`, as the socket would give it. A table comes out empty, and a date, an infinity or NaN is refused.
Json toJson(const toml::node& node, std::string_view key);

} // namespace kiloloop
