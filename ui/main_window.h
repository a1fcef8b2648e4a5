#pragma once

#include "core/files.h"
#include "ui/dock_window.h"
#include "ui/menus.h"
#include "ui/models/preferences.h"

namespace kiloloop::ui {

class MapsPanel;

class MainWindow : public DockWindow {
public:
    /// With a valid `size`, it has the default layout, and remembers nothing.
    MainWindow(Session& session, QSize size = {});
    ~MainWindow() override;

    /// The files that `saveScreenshots` writes.
    static std::vector<Path> screenshotsIn(const Path& folder);
    /// The whole window, once with each panel in front.
    void saveScreenshots(const Path& folder, Overwrite overwrite);

protected:
    void closeEvent(QCloseEvent* event) override;
    void dragEnterEvent(QDragEnterEvent* event) override;
    void dropEvent(QDropEvent* event) override;

private:
    void makePanels();
    void makeTop();
    void replay(const QString& path);
    void follow();

    EngineLink m_link;
    Alarms m_alarms{m_link};
    Preferences m_preferences;
    bool m_closingConfirmed = false;
    MapsPanel* m_maps = nullptr;
    QLabel* m_summary;
    std::unique_ptr<Menus> m_menus;
    QTimer m_second;
    std::size_t m_redrawsPerSecond = 0;
    /// A night's folder is slow to list.
    QThreadPool m_opening;
};

} // namespace kiloloop::ui
