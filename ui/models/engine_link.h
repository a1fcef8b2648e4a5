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
        /// For how long an offer to force stands. By then, the reasons for and against may be others.
        static constexpr std::chrono::seconds kForceLasts{30};

        Json fields;
        /// Empty if it was done.
        QString refusal;
        /// Sends it again with `force`. Empty unless that would override the refusal.
        std::function<void()> force;

        /// The refusal, or else the warnings; empty if there are neither.
        QString complaint() const;
    };
    using Reply = std::function<void(const Answer&)>;

    /// By an identity that is never used twice.
    using Events = std::map<std::uint64_t, Event>;
    enum class Source : std::uint8_t { Engine, Recording };

    explicit EngineLink(Session& session, Source source = Source::Engine);
    ~EngineLink() override;

    /// For a job's own thread.
    Session& session() const { return m_session; }
    bool ownsEngine() const { return m_session.ownsEngine(); }
    bool replays() const { return m_source == Source::Recording; }
    /// Whether the engine answered the last time that it was asked.
    bool live() const { return m_live; }
    /// The last that was heard. While the engine is not live, it has only the loops' names and settings.
    const EngineStatus& status() const { return m_status; }
    const std::vector<LoopSummary>& loops() const { return m_status.loops; }
    StreamFolder folder() const { return StreamFolder{m_status.streamDir}; }
    /// Of this engine and of those before it, with the console's own about their coming and going.
    const Events& events() const { return m_events; }
    /// In Unix seconds, or the instant of a recording that is shown.
    double now() const { return replays() ? m_status.time : unixSeconds(); }
    /// Asks for the status without waiting for the period.
    void refresh() { m_feed.hurry(); }

    bool hasLoops() const { return !m_status.loops.empty(); }
    /// A stopped loop with no name, where there is none.
    const LoopSummary& selected() const;
    QString selectedName() const { return qt(selected().name); }
    void select(const QString& name);

    /// The channel that this console is playing a disturbance on; empty for none.
    const QString& disturbed() const { return m_disturbed; }
    void setDisturbed(const QString& channel) { m_disturbed = channel; }

    /// For the selected loop, unless the fields name one. The reply is dropped if `receiver` has gone.
    void send(const std::string& command, Json fields, QObject* receiver, const Reply& reply);

    /// Opens every loop of the engine, listed here or not, and ends the console's own jobs on mirrors.
    void openEveryLoop(QObject* receiver, const Reply& reply);

signals:
    void statusChanged();
    /// It is new, or has happened again.
    void eventHappened(const kiloloop::Event& event);
    /// The loops and streams are now others than before, as after a restart or the end of the demo.
    void engineChanged();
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
    void lose(const QString& why);
    void keep(Event event);
    void noteFault(const std::string& text);

    Session& m_session;
    Source m_source;
    EngineStatus m_status;
    bool m_live = false;
    QString m_selected;
    QString m_disturbed;
    Events m_events;
    /// Added to the engine's identities of events. It rises past them all when the engine restarts.
    std::uint64_t m_firstEventId = 0;
    std::uint64_t m_ownEventId = UINT64_MAX / 2;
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
