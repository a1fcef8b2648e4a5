#include "ui/models/engine_link.h"

#include "config/configuration.h"
#include "config/loop_keys.h"

#include <QDir>
#include <QPointer>

namespace kiloloop::ui {
namespace {

constexpr std::size_t kKeptEvents = 3 * EventLog::kCapacity;

/// In a container, a restarted engine may have the same process number.
std::pair<int, double> identityOf(const EngineStatus& status) {
    return {status.pid, status.startTime};
}

bool isQuestion(const std::string& command, const Json& fields) {
    return command == "histogram" || command == "image" || (command == "gains" && !fields.contains("gains"));
}

std::size_t countTuningKeys(const Json& fields) {
    const Json& values = fieldOf(fields, "values");
    return std::ranges::count_if(allLoopKeys(), [&](const LoopKey& key) {
        return key.when == LoopKey::When::AtOnce && values.contains(key.name);
    });
}

bool isTuning(const std::string& command, const Json& fields) {
    return command == "gains" || (command == "set" && countTuningKeys(fields) == fieldOf(fields, "values").size());
}

} // namespace

EngineLink::EngineLink(Session& session, Source source)
    : m_session(session), m_source(source), m_feed(200ms, [this] { return planPoll(); }) {
    m_changes.setMaxThreadCount(1);
    m_tuning.setMaxThreadCount(1);
    m_mirror.setMaxThreadCount(1);
    m_others.setMaxThreadCount(2 * Configuration::kMaxLoops);
}

EngineLink::~EngineLink() {
    m_changes.clear();
    m_tuning.clear();
    m_session.hangUp();
}

QString EngineLink::Answer::complaint() const {
    QStringList warnings;
    for (const Json& warning : fieldOf(fields, "warnings")) warnings << qt(textOf(warning));
    return refusal + warnings.join(' ');
}

const LoopSummary& EngineLink::selected() const {
    static const LoopSummary none;
    const std::vector<LoopSummary>& all = loops();
    const auto chosen = std::ranges::find(all, m_selected.toStdString(), &LoopSummary::name);
    if (chosen != all.end()) return *chosen;
    // A mirror is what an operator most wants to see.
    const auto control = std::ranges::find_if(all, [](const LoopSummary& loop) { return loop.control.has_value(); });
    return control != all.end() ? *control : all.empty() ? none : all.front();
}

void EngineLink::select(const QString& name) {
    if (std::exchange(m_selected, name) != name) emit statusChanged();
}

Task EngineLink::planPoll() {
    return [this, revision = m_revision, engine = identityOf(m_status)]() -> Delivery {
        try {
            const EngineStatus status = statusFromJson(m_session.ask({{"command", "status"}}));
            const Json answer =
                m_session.ask({{"command", "events"}, {"since", identityOf(status) == engine ? revision : 0}});
            std::vector<Event> events;
            std::ranges::transform(fieldOf(answer, "events"), std::back_inserter(events), eventFromJson);
            return [this, status, events] { absorb(status, events); };
        } catch (const Error& gone) {
            return [this, why = qt(gone.what())] { lose(why); };
        }
    };
}

void EngineLink::absorb(const EngineStatus& status, const std::vector<Event>& events) {
    const bool restarted = m_status.pid != 0 && identityOf(status) != identityOf(m_status);
    const bool moved = m_status.pid != 0 && status.streamDir != m_status.streamDir;
    m_status = status;
    m_live = true;
    if (restarted) {
        m_firstEventId += std::exchange(m_revision, 0);
        noteFault("The engine has been restarted, so its loops are as its file has them.");
    }
    if (restarted || moved) emit engineChanged();
    for (Event event : events) {
        m_revision = std::max(m_revision, event.revision);
        event.id += m_firstEventId;
        keep(event);
    }
    emit statusChanged();
    if (restarted || !events.empty()) emit eventsChanged();
}

void EngineLink::lose(const QString& why) {
    if (!std::exchange(m_live, false)) return;
    for (LoopSummary& loop : m_status.loops)
        loop = {.name = loop.name, .kind = loop.kind, .inputs = loop.inputs, .settings = loop.settings};
    m_status.simulator.reset();
    noteFault("The engine has gone; the console waits for it to return. " + why.toStdString());
    emit statusChanged();
    emit eventsChanged();
}

void EngineLink::noteFault(const std::string& text) {
    const double time = unixSeconds();
    keep({++m_ownEventId, 0, time, time, 1, Severity::Fault, "console", text});
}

void EngineLink::keep(Event event) {
    emit eventHappened(event);
    m_events[event.id] = std::move(event);
    if (m_events.size() > kKeptEvents) m_events.erase(m_events.begin());
}

void EngineLink::send(const std::string& command, Json fields, QObject* receiver, const Reply& reply) {
    fields["command"] = command;
    fields["cwd"] = QDir::currentPath().toStdString();
    if (!fields.contains("loop") && hasLoops()) fields["loop"] = selected().name;
    const bool question = isQuestion(command, fields);
    const auto again = [this, command, fields, reply, receiver = QPointer{receiver}]() mutable {
        fields["force"] = true;
        send(command, fields, receiver, reply);
    };
    const auto ask = [this, fields, reply, question, again, receiver = QPointer{receiver}] {
        Answer answer;
        try {
            answer.fields = m_session.ask(fields);
        } catch (const std::exception& refusal) {
            answer.refusal = qt(describe(refusal));
            if (codeOf(refusal) == ErrorCode::Unsafe && !fields.contains("force")) answer.force = again;
        }
        deliver(this, [this, answer, reply, question, receiver] {
            if (!question) m_feed.hurry();
            if (receiver && reply) reply(answer);
        });
    };
    dispatch(command, fields, ask);
}

void EngineLink::openEveryLoop(QObject* receiver, const Reply& reply) {
    send("open", {{"loop", nullptr}}, receiver, reply);
    emit openingEveryLoop();
}

void EngineLink::dispatch(const std::string& command, const Json& fields, const std::function<void()>& ask) {
    // Opening goes at once, and again after any closing that is still on its way.
    if (command == "open") m_others.start(ask);
    if (command == "open" || command == "close" || command == "zero") return m_mirror.start(ask);
    if (command == "start") return sendStart(textOf(fieldOf(fields, "loop")), ask);
    if (command == "stop") return sendStop(textOf(fieldOf(fields, "loop")), ask);
    if (command == "take" || isQuestion(command, fields)) return m_others.start(ask);
    if (!isTuning(command, fields) || m_tuningBehindLoads != 0) return sendChange(fields, ask);
    m_tuning.start(ask);
}

void EngineLink::sendChange(const Json& fields, const std::function<void()>& ask) {
    // While such a change waits, later tuning must not overtake it, or the older value would win.
    const int holdsTuning =
        countTuningKeys(fields) != 0 || fields.contains("gains") || fieldOf(fields, "command") == "undo" ? 1 : 0;
    m_tuningBehindLoads += holdsTuning;
    m_changes.start([this, ask, holdsTuning] {
        m_tuning.waitForDone();
        ask();
        m_tuningBehindLoads -= holdsTuning;
    });
}

void EngineLink::sendStart(const std::string& loop, const std::function<void()>& ask) {
    StartStop& order = m_startStop[loop];
    m_changes.start([this, loop, ask, stopped = order.stopped, lastStop = order.lastStop] {
        if (lastStop.valid()) lastStop.wait();
        if (*stopped) return;
        ask();
        try {
            if (*stopped) m_session.ask({{"command", "stop"}, {"loop", loop}}); // That stop may have come first.
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the loop or the engine has gone.
        }
    });
}

void EngineLink::sendStop(const std::string& loop, const std::function<void()>& ask) {
    StartStop& order = m_startStop[loop];
    *order.stopped = true;
    const auto stop = std::make_shared<std::packaged_task<void()>>(ask);
    order = {.lastStop = stop->get_future()};
    m_others.start([stop] { (*stop)(); });
}

} // namespace kiloloop::ui
