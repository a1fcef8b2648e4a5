#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"

#include <algorithm>
#include <csignal>

namespace kiloloop {
namespace {

enum ExitStatus : std::uint8_t { WorkFailed = 1, WrongUsage = 2 };

Subcommand program() {
    Subcommand program = runSubcommand();
    program.subcommands = {attachSubcommand(),  ctlSubcommand(),     coeff2mapSubcommand(), cameraSubcommand(),
                           devicesSubcommand(), streamsSubcommand(), doctorSubcommand(),    keysSubcommand(),
                           loadSubcommand(),    saveSubcommand(),    calibrateSubcommand(), latencySubcommand(),
                           measureSubcommand(), modesSubcommand(),   invertSubcommand(),    disturbSubcommand(),
                           recordSubcommand(),  replaySubcommand(),  benchSubcommand(),     axpySubcommand(),
                           tracksSubcommand()};
    return program;
}

} // namespace
} // namespace kiloloop

int main(int argc, char** argv) {
    using namespace kiloloop;
    // A reader that has gone, or a file past its size limit, is an error to report and no reason to drop a mirror.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const int status = dispatch(program(), argc, argv);
        if (std::fflush(stdout) != 0 && errno != EPIPE)
            throw Error{fmt::format("Cannot write the result: {}.", systemMessage(errno))};
        return status;
    } catch (const std::exception& error) {
        clearProgressBar();
        std::fputs(("kiloloop: " + printable(describe(error)) + '\n').c_str(), stderr);
        return dynamic_cast<const SetupError*>(&error) != nullptr ? WrongUsage : WorkFailed;
    }
}
