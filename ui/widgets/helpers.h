#pragma once

#include "core/files.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QLabel>
#include <QPushButton>

#include <functional>

namespace kiloloop::ui {

/// Gives a widget the name by which tests and screen readers know it.
template <typename Widget>
Widget* named(const QString& name, Widget* widget, const QString& tip = {}) {
    widget->setObjectName(name);
    if (!tip.isEmpty()) widget->setToolTip(tip);
    return widget;
}

QPushButton* makeButton(const QString& text, const QString& tip, const std::function<void()>& pressed);

/// A null widget stands for empty space that stretches.
QBoxLayout* rowOf(std::initializer_list<QWidget*> widgets);
/// The layout of a panel, with its margins.
QBoxLayout* columnIn(QWidget* panel);

/// Qt takes a tooltip that looks like markup for markup, and other people's names must stay text.
QString plainTip(const QString& text);

/// The local time of day, to the millisecond.
QString clockTime(double unixSeconds);

/// Says, beside a control, how its last use went. It takes no room while it has nothing to say.
class Notice : public QLabel {
public:
    Notice();
    void tell(const QString& text);
    /// Empty clears it.
    void complain(const QString& text);
    /// Complains of whatever it throws.
    void attempt(const std::function<void()>& work);

private:
    void say(const QString& text, const QColor& colour);
};

enum class Pick : std::uint8_t { File, Files, NewFile, Folder };

/// Not modal, so that the loops stay in sight and Open in reach. For a new file, it asks before replacing one.
void pickPaths(QWidget* parent, Pick what, const QString& title, const QString& filter,
               const std::function<void(const QStringList&)>& picked);
void pickPath(QWidget* parent, Pick what, const QString& title, const QString& filter,
              const std::function<void(const Path&)>& picked);

void savePicture(QWidget& widget, const Path& file, Overwrite overwrite);

inline constexpr const char* kFitsFilter = "FITS (*.fits *.fit *.fz *.gz);;All files (*)";

} // namespace kiloloop::ui
