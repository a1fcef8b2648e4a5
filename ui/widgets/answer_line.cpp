#include "ui/widgets/answer_line.h"

#include "ui/widgets/helpers.h"

namespace kiloloop::ui {

AnswerLine::AnswerLine(EngineLink& link)
    : m_link(link), m_forceButton(makeButton("Force", "Do it all the same", [this] {
          const std::function<void()> force = m_force;
          clear();
          ++m_unanswered;
          force();
      })) {
    QBoxLayout* row = rowOf({m_notice, m_forceButton});
    row->setStretch(0, 1);
    setLayout(row);
    m_forceLapses.setSingleShot(true);
    connect(&m_forceLapses, &QTimer::timeout, this, [this] { offerForce({}); });
    connect(&link, &EngineLink::openingEveryLoop, this, &AnswerLine::clear);
    connect(&link, &EngineLink::engineChanged, this, &AnswerLine::clear);
    clear();
}

void AnswerLine::clear() {
    m_notice->tell({});
    offerForce({});
}

void AnswerLine::offerForce(const std::function<void()>& force) {
    m_force = force;
    m_forceButton->setVisible(force != nullptr);
    m_forceLapses.start(EngineLink::Answer::kForceLasts);
}

void AnswerLine::send(const std::string& command, const Json& fields, const EngineLink::Reply& done) {
    clear();
    ++m_unanswered;
    m_link.send(command, fields, this, [this, done](const EngineLink::Answer& answer) {
        --m_unanswered;
        m_notice->tell(qt(textOf(fieldOf(answer.fields, "message"))));
        if (!answer.complaint().isEmpty()) m_notice->complain(answer.complaint());
        offerForce(answer.force);
        if (done && answer.refusal.isEmpty()) done(answer);
    });
}

} // namespace kiloloop::ui
