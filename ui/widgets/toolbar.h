#pragma once

#include "ui/models/engine_link.h"

#include <QLabel>

namespace kiloloop::ui {

/// The selected loop's state, and the buttons that act on it. Unlike a QToolBar, it never folds a button away, and its
/// buttons never move.
class Toolbar : public QWidget {
public:
    struct Actions {
        QAction* start = nullptr;
        QAction* stop = nullptr;
        QAction* close = nullptr;
        QAction* openAll = nullptr;
        QAction* zero = nullptr;
        QAction* record = nullptr;
        QAction* newLoop = nullptr;
    };

    Toolbar(const EngineLink& link, const Actions& actions);

private:
    void follow();

    const EngineLink& m_link;
    QLabel* m_state;
    QLabel* m_activity;
};

} // namespace kiloloop::ui
