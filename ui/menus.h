#pragma once

#include "ui/models/alarms.h"
#include "ui/widgets/toolbar.h"

#include <QMenuBar>

namespace kiloloop::ui {

class DockWindow;

/// The window's menus, toolbar and shortcuts, and the commands that they send.
class Menus : public QObject {
public:
    /// Refusals go to `alarms`. `replay` is called with a recording or a FITS file to show.
    Menus(DockWindow& window, EngineLink& link, Alarms& alarms, std::function<void(const QString&)> replay);

    QMenuBar* bar() const { return m_bar; }
    const Toolbar::Actions& toolbarActions() const { return m_toolbar; }

    /// Among the recent configurations.
    static void remember(const QString& file);
    void openFile(const QString& file);

private:
    void makeFileMenu();
    void makeLoopMenu();
    void makeOtherMenus();
    void confirmRemoval();
    void startOrStopRecording();
    /// `when` says, from the selected loop's status, whether it can be used.
    QAction* addCommand(QMenu* menu, const QString& text, const QKeySequence& keys, const QString& tip,
                        const std::function<void()>& act, const std::function<bool(const LoopSummary&)>& when = {});
    void follow();
    void send(const std::string& command, const Json& fields = {});
    void sendToEach(const std::string& command);

    DockWindow& m_window;
    EngineLink& m_link;
    Alarms& m_alarms;
    std::function<void(const QString&)> m_replay;
    QMenuBar* m_bar = new QMenuBar;
    std::vector<std::pair<QAction*, std::function<bool(const LoopSummary&)>>> m_conditions;
    Toolbar::Actions m_toolbar;
};

} // namespace kiloloop::ui
