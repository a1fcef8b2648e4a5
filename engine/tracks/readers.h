#pragma once

#include "core/files.h"
#include "tracks/collision.h"

/// Each throws an Error that names the field, before it allocates what a count claims.
namespace kiloloop::tracks {

Collision parseBinary(std::string_view bytes);
Collision parseJson(std::string_view text);

/// By its ending: JSON for .json, and otherwise binary. The message names the file too.
Collision readCollision(const Path& file);

/// For the two parsers.
[[noreturn]] void refuseField(std::string_view field, std::string_view problem);
void requireCount(std::string_view field, std::int64_t count, std::size_t most);

} // namespace kiloloop::tracks
