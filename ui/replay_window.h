#pragma once

#include "service/playback/playback.h"
#include "ui/dock_window.h"
#include "ui/models/alarms.h"
#include "ui/models/preferences.h"

class QComboBox;
class QLabel;
class QPushButton;
class QSlider;

namespace kiloloop::ui {

class Notice;

/// A recording or a FITS file, in the console's panels, with a slider for the time. It is a window of its own, so that
/// it cannot be taken for the live loops.
class ReplayWindow : public DockWindow {
public:
    /// It may cover the live window, so it has that one's `alarms` and emergency open too.
    ReplayWindow(std::shared_ptr<Playback> playback, const QString& path, Alarms& alarms, QAction* openAll);
    ~ReplayWindow() override { deletePanels(); }

private:
    QWidget* makeTransport(Alarms& alarms, QAction* openAll);
    Task planSeek();
    void follow();

    std::shared_ptr<Playback> m_playback;
    EngineLink m_link{*m_playback, EngineLink::Source::Recording};
    Preferences m_preferences{false};
    /// The slider's unit, in the recording's seconds or frames.
    double m_step;
    QSlider* m_slider = nullptr;
    QPushButton* m_play = nullptr;
    QComboBox* m_loop = nullptr;
    QLabel* m_time = nullptr;
    Notice* m_notice = nullptr;
    /// While it plays: since the slider was last moved on.
    std::optional<Instant> m_playedAt;
    int m_sought = 0;
    Feed m_feed;
};

} // namespace kiloloop::ui
