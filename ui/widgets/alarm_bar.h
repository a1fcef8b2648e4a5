#pragma once

#include "ui/models/alarms.h"

#include <QPushButton>
#include <QScrollArea>

namespace kiloloop::ui {

/// A line for each alarm, with its own buttons. It takes no room while there is none.
class AlarmBar : public QWidget {
public:
    explicit AlarmBar(Alarms& alarms);

protected:
    void resizeEvent(QResizeEvent* /*event*/) override { fitHeight(); }

private:
    void list();
    void fitHeight();
    QWidget* lineFor(const Alarms::Alarm& alarm);

    Alarms& m_alarms;
    QScrollArea* m_lines = new QScrollArea;
    QPushButton* m_all;
    QTimer m_due;
};

} // namespace kiloloop::ui
