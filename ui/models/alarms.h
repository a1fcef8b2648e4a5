#pragma once

#include "ui/models/engine_link.h"

#include <QSet>

namespace kiloloop::ui {

/// What the operator has yet to acknowledge: faults, and the refusals of commands that have no panel to show them.
class Alarms : public QObject {
    Q_OBJECT

public:
    struct Alarm {
        /// One with the same text adds to the count instead.
        QString text;
        double time = 0;
        std::uint64_t count = 1;
        bool fault = true;
        /// Overrides a refusal; empty where nothing may.
        std::function<void()> force;
    };

    explicit Alarms(EngineLink& link);

    /// The newest first.
    const std::vector<Alarm>& all() const { return m_all; }
    std::size_t faults() const { return std::ranges::count(m_all, true, &Alarm::fault); }

    /// Keeps its refusal or its warnings, if it has any.
    void hear(const EngineLink::Answer& answer);
    void acknowledge(const QString& text);
    void acknowledgeAll();

signals:
    void changed();

private:
    void raise(Alarm alarm);
    void watchCameras();
    void withdrawForce();

    EngineLink& m_link;
    std::vector<Alarm> m_all;
    /// The loops whose cameras were sending frames at the last look.
    QSet<QString> m_fed;
    QTimer m_forceLapses;
};

} // namespace kiloloop::ui
