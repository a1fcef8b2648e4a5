#pragma once

#include "app/command_line.h"
#include "service/engine.h"
#include "service/socket/server.h"

namespace kiloloop {

/// An engine with its name and its socket, as a command line asks for it.
class EngineHost {
public:
    static constexpr CommandLine::Option kReport{"report", "OUT", "Save the last status there, as JSON"};

    /// With no configuration it runs the demo.
    EngineHost(const CommandLine& line, const std::string& name, const std::optional<Configuration>& configuration,
               std::shared_ptr<Transport> transport = {});
    ~EngineHost();

    Engine& engine() { return m_engine; }
    /// Whether a signal, `quit` or the clock says to end.
    bool due() const;
    /// Prints a status line a second until it is due.
    void runHeadless();
    /// Saves the report, stops the loops, and gives the exit status.
    int finish();

private:
    const std::atomic<bool>& m_interrupted;
    Duration m_lifetime;
    std::optional<Path> m_report;
    Overwrite m_overwrite;
    EngineName m_name;
    Engine m_engine;
    std::optional<Server> m_server;
    Instant m_begun;
};

} // namespace kiloloop
