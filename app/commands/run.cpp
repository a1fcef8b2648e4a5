#include "app/console.h"
#include "app/engine_host.h"
#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "device/inventory.h"
#include "loop/rank_worker.h"
#include "mvm/cpu/row_kernels.h"
#include "ranks/ranks.h"
#include "service/session.h"

#include <malloc.h>

namespace kiloloop {
namespace {

// Left alone, glibc raises this threshold as it goes, until the heap keeps the size of the largest answer
// that a client ever had from it. Beside a console that is welcome, since its pictures are made anew at each redraw.
void returnFreedMemoryPromptly() {
    mallopt(M_TRIM_THRESHOLD, 128 << 10);
}

int printVersion() {
    printLine(fmt::format("kiloloop {}", KILOLOOP_VERSION));
    printLine(fmt::format("Backends: cpu ({}){}", vectorInstructions(),
                          builtWithCuda() ? ", cublas, resident" : "; built without CUDA"));
    printLine(builtWithMpi() ? "Ranks: Open MPI" : "Ranks: built without MPI");
    if (!builtWithConsole()) printLine("Headless: built without the console");
    return 0;
}

/// This process's place among the ranks, if it has one.
struct Membership {
    ~Membership() {
        if (transport && transport->rank() == 0) dismissRanks(*transport);
    }

    const std::shared_ptr<Transport> transport = joinRanks();
};

int serveRankZero(const std::shared_ptr<Transport>& transport) {
    const std::atomic<bool>& interrupted = catchInterrupts();
    lockMemory();
    RankWorker{transport, StreamFolder::standard()}.run([&] { return interrupted.load(); });
    return 0;
}

int run(const CommandLine& line) {
    if (line.has("version")) return printVersion();
    const bool headless = line.has("no-gui");
    if (headless) returnFreedMemoryPromptly();
    // It lasts until the program exits, so that any error has been shown before the wait for the other ranks.
    static const Membership membership;
    const std::shared_ptr<Transport>& transport = membership.transport;
    if (transport && transport->rank() != 0) return serveRankZero(transport);
    std::optional<Path> file;
    std::optional<Configuration> configuration;
    if (!line.words().empty()) configuration = Configuration::read(file.emplace(CommandLine::pathOf(line.words()[0])));
    // Before any loop starts, since there may be no display.
    const std::unique_ptr<Console> console = headless ? nullptr : makeConsole(line);
    EngineHost host{line, line.engineName(), configuration, transport};
    if (!console) {
        host.runHeadless();
        return host.finish();
    }
    int status = 0;
    console->run(*localSession(host.engine()), file, [&] { return host.due(); }, [&] { status = host.finish(); });
    return status;
}

} // namespace

Subcommand runSubcommand() {
    return {"kiloloop",
            "Runs FILE's loops and shows the console. With no FILE, runs the demo in a private stream folder.",
            {{"FILE", "A configuration", Subcommand::Count::Optional}},
            {{"no-gui", nullptr, "Run with no window, until a signal or 'ctl quit'"},
             CommandLine::kName,
             CommandLine::kSeconds,
             EngineHost::kReport,
             Console::kScreenshots,
             Console::kSize,
             CommandLine::kForce,
             {"version", nullptr, "Print the version and this build's backends"}},
            run};
}

} // namespace kiloloop
