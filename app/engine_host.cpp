#include "app/engine_host.h"

#include "app/terminal.h"
#include "core/host_memory.h"
#include "core/text.h"
#include "service/commands.h"
#include "service/status_collector.h"

#include <algorithm>

#include <malloc.h>

namespace kiloloop {

EngineHost::EngineHost(const CommandLine& line, const std::string& name,
                       const std::optional<Configuration>& configuration, std::shared_ptr<Transport> transport)
    : m_interrupted(catchInterrupts()), m_lifetime(line.lifetime()),
      m_report(line.has("report") ? std::optional{line.path("report")} : std::nullopt), m_overwrite(line.overwrite()),
      m_name(name), m_engine(StreamFolder::standard(), tellEvent, std::move(transport)) {
    if (m_report) requireWritable(*m_report, m_overwrite);
    // With a heap for each thread, every client's and recorder's would keep the most that it ever held.
    mallopt(M_ARENA_MAX, 1);
    lockMemory();
    if (configuration) m_engine.add(*configuration);
    if (!configuration) m_engine.startDemo();
    m_server.emplace(m_name, [this](std::string_view request, const RequestTiming& timing) {
        return answerLine(m_engine, request, timing);
    });
    m_engine.events().add(Severity::Info, "engine",
                          fmt::format("Ready as \"{}\", with streams in {}.", name, m_engine.snapshot().folder.path()));
    m_begun = Clock::now();
}

EngineHost::~EngineHost() {
    m_engine.stopAll(); // Ends any client's `take`, which the server would wait for.
}

bool EngineHost::due() const {
    return m_interrupted || m_engine.quitRequested() || Clock::now() - m_begun >= m_lifetime;
}

void EngineHost::runHeadless() {
    while (!pollUntil([this] { return due(); }, 1s, 10ms)) {
        for (const std::string& line : statusLines(statusOf(m_engine))) tell(line);
    }
}

int EngineHost::finish() {
    if (m_report) writeFile(*m_report, indentedJson(toJson(statusOf(m_engine))), m_overwrite);
    const auto failed = [](const Engine::Member& member) { return member.loop->status().state == LoopState::Failed; };
    const int status = std::ranges::any_of(m_engine.snapshot().members, failed) ? 1 : 0;
    m_engine.stopAll();
    return status;
}

} // namespace kiloloop
