#pragma once

#include "config/json.h"

namespace kiloloop {

/// What a shell user means by the VALUE of KEY=VALUE: a number, a boolean, a list or else text.
Json parseTypedValue(std::string_view text);

} // namespace kiloloop
