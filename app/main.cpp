#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "device/inventory.h"
#include "mvm/cpu/row_kernels.h"

#include <algorithm>
#include <csignal>

namespace kiloloop {
namespace {

enum ExitStatus : std::uint8_t { Done = 0, WorkFailed = 1, WrongUsage = 2 };

std::vector<Subcommand> allSubcommands() {
    return {runSubcommand(),     attachSubcommand(), ctlSubcommand(),   coeff2mapSubcommand(), devicesSubcommand(),
            streamsSubcommand(), doctorSubcommand(), loadSubcommand(),  saveSubcommand(),      measureSubcommand(),
            invertSubcommand(),  recordSubcommand(), benchSubcommand(), axpySubcommand(),      tracksSubcommand()};
}

void printHelp(const Subcommand& chosen, std::span<const Subcommand> all) {
    std::string text = CommandLine::help(chosen.syntax);
    if (chosen.name.empty()) {
        text += "\nCommands, each with its own --help:\n";
        for (const Subcommand& each : all.subspan(1)) {
            const std::string_view summary = each.syntax.summary;
            text += fmt::format("  {:10} {}\n", each.name, summary.substr(0, summary.find('\n')));
        }
    }
    std::fputs(text.c_str(), stdout);
}

int dispatch(QStringList arguments) {
    if (arguments.contains("--version")) {
        printLine(fmt::format("kiloloop {}", KILOLOOP_VERSION));
        printLine(fmt::format("Backends: cpu ({}){}", vectorInstructions(),
                              builtWithCuda() ? ", cublas, resident" : "; built without CUDA"));
        return Done;
    }
    const std::vector<Subcommand> all = allSubcommands();
    // The engine's name may stand before the command.
    const qsizetype place = arguments.value(0) == "--name" ? 2 : arguments.value(0).startsWith("--name=") ? 1 : 0;
    const std::string word = arguments.value(place).toStdString();
    const auto named = std::ranges::find(all, word, &Subcommand::name);
    const Subcommand& chosen = named != all.end() ? *named : all.front();
    if (!chosen.name.empty()) arguments.removeAt(place);
    if (arguments.contains("--help") || arguments.contains("-h") || word == "help") {
        printHelp(chosen, all);
        return Done;
    }
    if (named == all.end() && !word.starts_with('-') && word.find_first_of("./") == std::string::npos &&
        !std::filesystem::exists(word)) {
        std::vector<std::string_view> names;
        for (const Subcommand& each : std::span{all}.subspan(1)) names.push_back(each.name);
        throw SetupError{fmt::format("\"{}\" is neither a command nor a file.", word),
                         fmt::format("Did you mean '{}'? To steer a running engine, see 'kiloloop ctl --help'.",
                                     nearestWord(word, names))};
    }
    return chosen.run(CommandLine{chosen.syntax, arguments});
}

} // namespace
} // namespace kiloloop

int main(int argc, char** argv) {
    using namespace kiloloop;
    // A reader that has gone, or a file past its size limit, is an error to report and no reason to drop a mirror.
    std::signal(SIGPIPE, SIG_IGN);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
        const int status = dispatch({argv + 1, argv + argc});
        if (std::fflush(stdout) != 0 && errno != EPIPE)
            throw Error{fmt::format("Cannot write the result: {}.", systemMessage(errno))};
        return status;
    } catch (const std::exception& error) {
        std::fputs(("kiloloop: " + printable(describe(error)) + '\n').c_str(), stderr);
        return dynamic_cast<const SetupError*>(&error) != nullptr ? WrongUsage : WorkFailed;
    }
}
