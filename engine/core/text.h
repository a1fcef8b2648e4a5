#pragma once

#include <fmt/format.h>

#include <span>
#include <string>
#include <string_view>

namespace kiloloop {

/// Such as "519 MB".
std::string formatBytes(double bytes);

std::string lowercase(std::string_view text);

/// The candidate that the fewest typing slips turn into `word`.
std::string_view nearestWord(std::string_view word, std::span<const std::string_view> candidates);

/// For a terminal or a one-line log: control characters in other people's names become '?'.
std::string printable(std::string_view text);

} // namespace kiloloop
