#include "ui/models/engine_link.h"

#include "service/status.h"

#include <QDir>
#include <QPointer>

namespace kiloloop::ui {

EngineLink::EngineLink(Session& session) : m_session(session), m_feed(200ms, [this] { return planPoll(); }) {
    m_changes.setMaxThreadCount(1);
    m_mirror.setMaxThreadCount(1);
    m_others.setMaxThreadCount(2 * Configuration::kMaxLoops);
}

EngineLink::~EngineLink() {
    m_changes.clear();
    m_session.hangUp();
}

std::vector<QJsonValue> EngineLink::loops() const {
    const QJsonArray all = m_status["loops"].toArray();
    return {all.begin(), all.end()};
}

QJsonValue EngineLink::selected() const {
    const std::vector<QJsonValue> all = loops();
    const auto chosen = std::ranges::find_if(all, [&](const QJsonValue& loop) { return loop["name"] == m_selected; });
    if (chosen != all.end()) return *chosen;
    // A mirror is what an operator most wants to see.
    const auto control = std::ranges::find_if(all, [](const QJsonValue& loop) { return loop["kind"] == "control"; });
    return control != all.end() ? *control : all.empty() ? QJsonValue::Undefined : all.front();
}

void EngineLink::select(const QString& name) {
    if (std::exchange(m_selected, name) != name) emit statusChanged();
}

Task EngineLink::planPoll() {
    return [this, revision = m_revision, pid = status()["pid"]]() -> Delivery {
        try {
            const QJsonObject status = m_session.ask({{"command", "status"}});
            const QJsonObject events =
                m_session.ask({{"command", "events"}, {"since", jsonCount(status["pid"] == pid ? revision : 0)}});
            return [this, status, events] { absorb(status, events["events"].toArray()); };
        } catch (const Error& gone) {
            return [this, why = qt(gone.what())] {
                m_trouble = why;
                emit statusChanged();
            };
        }
    };
}

void EngineLink::absorb(const QJsonObject& status, const QJsonArray& events) {
    if (status["pid"] != this->status()["pid"]) {
        m_events.clear();
        m_revision = 0;
    }
    m_status = status;
    m_trouble.clear();
    for (const auto& each : events) {
        const Event event = eventFromJson(each.toObject());
        m_revision = std::max(m_revision, event.revision);
        m_events[event.id] = event;
    }
    while (m_events.size() > EventLog::kCapacity) m_events.erase(m_events.begin());
    emit statusChanged();
    if (!events.isEmpty()) emit eventsChanged();
}

void EngineLink::send(const QString& command, QJsonObject fields, QObject* receiver, const Reply& reply) {
    fields["command"] = command;
    fields["cwd"] = QDir::currentPath();
    if (!fields.contains("loop") && selected().isObject()) fields["loop"] = selectedName();
    const bool question = command == "histogram" || (command == "gains" && !fields.contains("gains"));
    const auto ask = [this, fields, reply, question, receiver = QPointer{receiver}] {
        Answer answer;
        try {
            answer.fields = m_session.ask(fields);
        } catch (const std::exception& refusal) {
            answer.refusal = qt(describe(refusal));
        }
        deliver(this, [this, answer, reply, question, receiver] {
            if (!question) m_feed.hurry();
            if (receiver && reply) reply(answer);
        });
    };
    // Opening goes at once, and again after any closing that is still on its way.
    if (command == "open" || command == "close" || command == "zero") m_mirror.start(ask);
    if (command == "open" || command == "stop" || command == "take" || question) return m_others.start(ask);
    if (command != "close" && command != "zero") m_changes.start(ask);
}

} // namespace kiloloop::ui
