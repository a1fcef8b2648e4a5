#pragma once

#include "ui/models/engine_link.h"
#include "ui/widgets/notice.h"

#include <QPushButton>

namespace kiloloop::ui {

/// Sends a panel's commands and shows their answers, with a button to force one where the engine allows that.
class AnswerLine : public QWidget {
public:
    explicit AnswerLine(EngineLink& link);

    /// `done` is called unless it is refused. It may say more in the notice.
    void send(const std::string& command, const Json& fields, const EngineLink::Reply& done = {});
    /// Whether a command has yet to be answered.
    bool busy() const { return m_unanswered != 0; }
    void clear();
    Notice& notice() const { return *m_notice; }

private:
    void offerForce(const std::function<void()>& force);

    EngineLink& m_link;
    Notice* m_notice = new Notice;
    QPushButton* m_forceButton;
    std::function<void()> m_force;
    QTimer m_forceLapses;
    int m_unanswered = 0;
};

} // namespace kiloloop::ui
