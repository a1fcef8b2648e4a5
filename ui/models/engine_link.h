#pragma once

#include "core/event_log.h"
#include "service/session.h"
#include "stream/stream_folder.h"
#include "ui/models/feed.h"

#include <map>

namespace kiloloop::ui {

/// Of a loop's status.
inline bool isActive(const QJsonValue& loop) {
    return loop["state"] == "running" || loop["state"] == "waiting";
}

/// The console's view of an engine, and its way to command it. For the GUI thread, which it never makes wait.
class EngineLink : public QObject {
    Q_OBJECT

public:
    struct Answer {
        QJsonValue fields;
        /// Empty if it was done.
        QString refusal;

        /// The refusal, or else the warnings; empty if there are neither.
        QString complaint() const { return refusal + fields["warnings"].toVariant().toStringList().join(' '); }
    };
    using Reply = std::function<void(const Answer&)>;

    explicit EngineLink(Session& session);
    ~EngineLink() override;

    bool ownsEngine() const { return m_session.ownsEngine(); }
    /// Empty while the engine answers.
    const QString& trouble() const { return m_trouble; }
    /// The last that was heard.
    const QJsonValue& status() const { return m_status; }
    std::vector<QJsonValue> loops() const;
    StreamFolder folder() const { return StreamFolder{textOf(m_status["stream_dir"])}; }
    const std::map<std::uint64_t, Event>& events() const { return m_events; }

    /// Undefined where there is no loop.
    QJsonValue selected() const;
    QString selectedName() const { return selected()["name"].toString(); }
    void select(const QString& name);

    /// For the selected loop, unless the fields name one. The reply is dropped if `receiver` has gone.
    void send(const QString& command, QJsonObject fields, QObject* receiver, const Reply& reply);

signals:
    void statusChanged();
    void eventsChanged();
    /// The operator wants every mirror left alone, by the console's own jobs too.
    void openingEveryLoop();

private:
    Task planPoll();
    void absorb(const QJsonObject& status, const QJsonArray& events);

    Session& m_session;
    QJsonValue m_status;
    QString m_trouble;
    QString m_selected;
    std::map<std::uint64_t, Event> m_events;
    std::uint64_t m_revision = 0;
    /// Changes keep their order, and so do commands to a mirror; neither kind, nor any other, waits for another kind.
    QThreadPool m_changes;
    QThreadPool m_mirror;
    QThreadPool m_others;
    Feed m_feed;
};

} // namespace kiloloop::ui
