#pragma once

#include "core/event_log.h"
#include "service/session.h"
#include "service/status.h"
#include "stream/stream_folder.h"
#include "ui/models/feed.h"
#include "ui/models/qt_text.h"

#include <map>

#include <future>

namespace kiloloop::ui {

/// The console's view of an engine, and its way to command it. For the GUI thread, which it never makes wait.
class EngineLink : public QObject {
    Q_OBJECT

public:
    struct Answer {
        Json fields;
        /// Empty if it was done.
        QString refusal;

        /// The refusal, or else the warnings; empty if there are neither.
        QString complaint() const;
    };
    using Reply = std::function<void(const Answer&)>;

    explicit EngineLink(Session& session);
    ~EngineLink() override;

    /// For a job's own thread.
    Session& session() const { return m_session; }
    bool ownsEngine() const { return m_session.ownsEngine(); }
    /// Empty while the engine answers.
    const QString& trouble() const { return m_trouble; }
    /// The last that was heard.
    const EngineStatus& status() const { return m_status; }
    const std::vector<LoopSummary>& loops() const { return m_status.loops; }
    StreamFolder folder() const { return StreamFolder{m_status.streamDir}; }
    const std::map<std::uint64_t, Event>& events() const { return m_events; }

    bool hasLoops() const { return !m_status.loops.empty(); }
    /// A stopped loop with no name, where there is none.
    const LoopSummary& selected() const;
    QString selectedName() const { return qt(selected().name); }
    void select(const QString& name);

    /// For the selected loop, unless the fields name one. The reply is dropped if `receiver` has gone.
    void send(const std::string& command, Json fields, QObject* receiver, const Reply& reply);

signals:
    void statusChanged();
    void eventsChanged();
    /// The operator wants every mirror left alone, by the console's own jobs too.
    void openingEveryLoop();

private:
    /// What keeps one loop's starts, which wait behind changes, in order with its stops, which do not.
    struct StartStop {
        /// Set by the next stop.
        std::shared_ptr<std::atomic<bool>> stopped = std::make_shared<std::atomic<bool>>(false);
        std::shared_future<void> lastStop;
    };

    void dispatch(const std::string& command, const Json& fields, const std::function<void()>& ask);
    void sendChange(const Json& fields, const std::function<void()>& ask);
    void sendStart(const std::string& loop, const std::function<void()>& ask);
    void sendStop(const std::string& loop, const std::function<void()>& ask);
    Task planPoll();
    void absorb(const EngineStatus& status, const std::vector<Event>& events);

    Session& m_session;
    EngineStatus m_status;
    QString m_trouble;
    QString m_selected;
    std::map<std::uint64_t, Event> m_events;
    std::uint64_t m_revision = 0;
    std::map<std::string, StartStop> m_startStop;
    /// Unanswered changes in `m_changes` that set a tuning key.
    std::atomic<int> m_tuningBehindLoads{0};
    /// Each of the first three keeps its commands in order. Tuning and commands to a mirror never wait for a load.
    QThreadPool m_tuning;
    QThreadPool m_changes;
    QThreadPool m_mirror;
    QThreadPool m_others;
    Feed m_feed;
};

} // namespace kiloloop::ui
