#pragma once

#include "app/command_line.h"

namespace kiloloop {

Subcommand runSubcommand();
Subcommand attachSubcommand();
Subcommand ctlSubcommand();
Subcommand coeff2mapSubcommand();
Subcommand devicesSubcommand();
Subcommand streamsSubcommand();
Subcommand doctorSubcommand();
Subcommand loadSubcommand();
Subcommand saveSubcommand();
Subcommand benchSubcommand();
Subcommand measureSubcommand();
Subcommand invertSubcommand();
Subcommand recordSubcommand();
Subcommand axpySubcommand();
Subcommand tracksSubcommand();

} // namespace kiloloop
