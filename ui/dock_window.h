#pragma once

#include <QMainWindow>

namespace kiloloop::ui {

/// A window of named panels around a central one. They have title bars only while they may be moved.
class DockWindow : public QMainWindow {
public:
    /// In the order in which they were added.
    const QStringList& panels() const { return m_names; }
    void bringUp(const QString& panel);
    void setMovable(bool movable);
    void resetLayout() { restoreState(m_defaultLayout); }

protected:
    using Panels = std::vector<std::pair<QString, QWidget*>>;

    DockWindow();

    /// As tabs, with the first in front.
    void addPanels(Qt::DockWidgetArea area, int percentOfHeight, const Panels& tabs);
    void keepAsDefaultLayout() { m_defaultLayout = saveState(); }
    /// Never larger than the screen, with the frame that its window manager adds.
    void fitToScreen(QSize wanted);
    /// For a destructor: the panels use its members, which are destroyed before Qt would delete them.
    void deletePanels();

private:
    QStringList m_names;
    QMap<QString, QDockWidget*> m_docks;
    QByteArray m_defaultLayout;
};

} // namespace kiloloop::ui
