#include "ui/widgets/alarm_bar.h"

#include "ui/widgets/helpers.h"

#include <QApplication>
#include <QScrollBar>

namespace kiloloop::ui {

AlarmBar::AlarmBar(Alarms& alarms)
    : m_alarms(alarms), m_all(makeButton("OK to all", "Acknowledge every one", [this] { m_alarms.acknowledgeAll(); })) {
    setObjectName("alarms");
    m_lines->setWidgetResizable(true);
    m_lines->setFrameShape(QFrame::NoFrame);
    m_lines->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setLayout(rowOf({m_lines, m_all}));
    m_due.setSingleShot(true);
    connect(&m_due, &QTimer::timeout, this, &AlarmBar::list);
    connect(&alarms, &Alarms::changed, this, [this] { m_due.start(0); });
    hide();
    m_due.start(0);
}

QWidget* AlarmBar::lineFor(const Alarms::Alarm& alarm) {
    auto* line = named(alarm.fault ? "fault" : "refusal", new QFrame);
    auto* text = named("notice", new QLabel);
    text->setTextFormat(Qt::PlainText);
    text->setWordWrap(true);
    text->setMinimumWidth(1);
    text->setText((alarm.fault ? " ✖ " : " ⚠ ") + clockTime(alarm.time).left(8) + "  " + alarm.text +
                  (alarm.count > 1 ? QString{" (%1 times)"}.arg(alarm.count) : ""));
    QBoxLayout* row = rowOf({text});
    row->setStretch(0, 1);
    if (alarm.force) {
        row->addWidget(makeButton("Force", "Do it all the same", [this, alarm] {
            m_alarms.acknowledge(alarm.text);
            alarm.force();
        }));
    }
    row->addWidget(makeButton("OK", "Acknowledge it", [this, alarm] { m_alarms.acknowledge(alarm.text); }));
    line->setLayout(row);
    return line;
}

void AlarmBar::list() {
    // A button must not be replaced between its press and its release.
    if (QApplication::mouseButtons() != Qt::NoButton && underMouse()) return m_due.start(50);
    auto* page = new QWidget;
    QBoxLayout* column = columnIn(page);
    column->setContentsMargins({});
    column->setSpacing(1);
    for (const Alarms::Alarm& alarm : m_alarms.all()) column->addWidget(lineFor(alarm));
    setHidden(m_alarms.all().empty());
    const int place = m_lines->verticalScrollBar()->value();
    m_lines->setWidget(page);
    m_lines->verticalScrollBar()->setValue(place);
    m_all->setVisible(m_alarms.all().size() > 1);
    m_all->setText(QString{"OK to all %1"}.arg(m_alarms.all().size()));
    fitHeight();
}

void AlarmBar::fitHeight() {
    if (m_lines->widget() == nullptr) return;
    const int room = window()->width() - (m_all->isHidden() ? 0 : m_all->sizeHint().width() + 4);
    setFixedHeight(std::clamp(m_lines->widget()->heightForWidth(room), 0, window()->height() / 6));
}

} // namespace kiloloop::ui
