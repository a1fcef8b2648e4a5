#pragma once

#include "core/files.h"

#include <QMessageBox>

#include <functional>

/// None is modal, so that the loops stay in sight and Open in reach.
namespace kiloloop::ui {

QMessageBox* showMessage(QWidget* parent, const QString& text, QMessageBox::StandardButtons buttons);
void confirm(QWidget* parent, const QString& question, const QString& verb, const std::function<void()>& act);

enum class Pick : std::uint8_t { File, Files, NewFile, Folder };

/// For a new file, it asks before replacing one.
void pickPaths(QWidget* parent, Pick what, const QString& title, const QString& filter,
               const std::function<void(const QStringList&)>& picked);
void pickPath(QWidget* parent, Pick what, const QString& title, const QString& filter,
              const std::function<void(const Path&)>& picked);

inline constexpr const char* kFitsFilter = "FITS (*.fits *.fit);;All files (*)";
inline constexpr const char* kImageFilter = "Images (*.fits *.fit *.fz *.gz *.npy);;All files (*)";

} // namespace kiloloop::ui
