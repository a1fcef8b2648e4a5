#pragma once

#include "app/command_line.h"
#include "config/json.h"

namespace kiloloop {

/// Those options, then the ones that say how to poke.
std::vector<CommandLine::Option> withPokingOptions(std::vector<CommandLine::Option> options);

/// Those, then the ones that say how to measure a response.
std::vector<CommandLine::Option> withResponseOptions(std::vector<CommandLine::Option> options);

/// The options that were given, as the fields of a request of the same names.
Json measuringFieldsOf(const CommandLine& line);

/// Has the engine run a command on a loop, with those fields, and shows its progress. An interrupt cancels it.
Json askEngine(const CommandLine& line, const std::string& command, const std::string& loop, Json request);

} // namespace kiloloop
