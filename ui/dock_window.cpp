#include "ui/dock_window.h"

#include "ui/widgets/helpers.h"

#include <QDialog>
#include <QDockWidget>
#include <QScreen>
#include <QScrollArea>

namespace kiloloop::ui {
namespace {

/// Asks for a share of the window, since tabbed docks can be given a size in no other way. A panel that needs more
/// scrolls, so that the window fits any screen.
class PanelFrame : public QScrollArea {
public:
    PanelFrame(const QWidget& window, QWidget* panel, int percentOfHeight)
        : m_window(window), m_percent(percentOfHeight) {
        setWidget(panel);
        setWidgetResizable(true);
        setFrameShape(NoFrame);
    }

    QSize sizeHint() const override { return {m_window.width() * 26 / 100, m_window.height() * m_percent / 100}; }

private:
    const QWidget& m_window;
    int m_percent;
};

class BlankTitle : public QWidget {
public:
    QSize sizeHint() const override { return {0, 0}; }
};

} // namespace

DockWindow::DockWindow() {
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    setContextMenuPolicy(Qt::NoContextMenu);
}

void DockWindow::addPanels(Qt::DockWidgetArea area, int percentOfHeight, const Panels& tabs) {
    for (const auto& [name, panel] : tabs) {
        QDockWidget* dock = m_docks[name] = named(name, new QDockWidget{name, this});
        m_names << name;
        dock->setWidget(percentOfHeight > 0 ? new PanelFrame{*this, panel, percentOfHeight} : panel);
        dock->setTitleBarWidget(new BlankTitle);
        // A dock behind another is moved out of sight rather than hidden, and its plots would go on being drawn.
        if (tabs.size() > 1) connect(dock, &QDockWidget::visibilityChanged, panel, &QWidget::setVisible);
        addDockWidget(area, dock);
        if (name != tabs[0].first) tabifyDockWidget(m_docks[tabs[0].first], dock);
    }
    m_docks[tabs[0].first]->raise();
}

void DockWindow::bringUp(const QString& panel) {
    m_docks[panel]->show();
    m_docks[panel]->raise();
}

void DockWindow::setMovable(bool movable) {
    for (QDockWidget* dock : m_docks) {
        const QWidget* blank = dock->titleBarWidget();
        dock->setTitleBarWidget(movable ? nullptr : new BlankTitle);
        delete blank;
    }
}

void DockWindow::fitToScreen(QSize wanted) {
    constexpr QSize kFrame{20, 60};
    const QSize room = screen()->availableSize() - kFrame;
    resize(wanted.boundedTo(room));
    if (size() != wanted) setWindowState(Qt::WindowMaximized);
}

void DockWindow::deletePanels() {
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    qDeleteAll(m_docks);
    delete takeCentralWidget();
    delete menuWidget();
}

} // namespace kiloloop::ui
