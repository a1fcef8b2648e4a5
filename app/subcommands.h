#pragma once

#include "app/command_line.h"

namespace kiloloop {

struct Subcommand {
    enum class Count : std::uint8_t { One, Optional, Some, Any };
    struct Argument {
        const char* name;
        const char* help;
        Count count = Count::One;
    };

    const char* name;
    /// The first line is shown in the list of commands.
    const char* summary;
    std::vector<Argument> arguments;
    /// These hold for its subcommands too.
    std::vector<CommandLine::Option> options;
    /// Gives the exit status. Null where one of the subcommands must be chosen.
    int (*run)(const CommandLine&) = nullptr;
    std::vector<Subcommand> subcommands;
};

/// Parses the command line and runs what it asks for. Gives the exit status.
int dispatch(const Subcommand& program, int argc, const char* const* argv);

/// The program with no subcommand.
Subcommand runSubcommand();
Subcommand attachSubcommand();
Subcommand ctlSubcommand();
Subcommand coeff2mapSubcommand();
Subcommand cameraSubcommand();
Subcommand devicesSubcommand();
Subcommand streamsSubcommand();
Subcommand doctorSubcommand();
Subcommand keysSubcommand();
Subcommand loadSubcommand();
Subcommand saveSubcommand();
Subcommand benchSubcommand();
Subcommand calibrateSubcommand();
Subcommand latencySubcommand();
Subcommand measureSubcommand();
Subcommand modesSubcommand();
Subcommand invertSubcommand();
Subcommand disturbSubcommand();
Subcommand recordSubcommand();
Subcommand replaySubcommand();
Subcommand axpySubcommand();
Subcommand tracksSubcommand();

} // namespace kiloloop
