#pragma once

#include "ui/models/engine_link.h"
#include "ui/models/preferences.h"

#include <QWidget>

namespace kiloloop {
class Playback;
}

/// The console's panels. Each watches the link and commands through it, and none knows another.
namespace kiloloop::ui {

QWidget* makeLoopsPanel(EngineLink& link);
QWidget* makeSettingsPanel(EngineLink& link);
QWidget* makeStreamsPanel(EngineLink& link, const std::function<void(const QString& stream)>& view);
/// With a `playback`, it shows the whole of that.
QWidget* makeTrendsPanel(EngineLink& link, Preferences& preferences, const Playback* playback = nullptr);
QWidget* makeTimingPanel(EngineLink& link);
QWidget* makeModesPanel(EngineLink& link, Preferences& preferences);
QWidget* makeMirrorPanel(EngineLink& link);
QWidget* makeCalibrationPanel(EngineLink& link);
QWidget* makeDevicesPanel(EngineLink& link);
QWidget* makeEventsPanel(EngineLink& link);

/// The pages of the Jobs panel.
QWidget* makeBenchPage();
QWidget* makeAxpyPage();
QWidget* makeTracksPage();

/// Not modal; it ends itself.
void showNewLoopDialog(EngineLink& link, QWidget* parent);

} // namespace kiloloop::ui
