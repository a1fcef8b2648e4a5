#pragma once

#include "core/files.h"

#include <QBoxLayout>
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

/// For plain text, which is cut off rather than widen the window.
QLabel* makeLabel();
QLabel* makeHeading(const QString& text);
/// Does nothing if it has that colour already, since a style sheet is slow to apply.
void setTextColour(QWidget& widget, const QColor& colour);

/// A null widget stands for empty space that stretches.
QBoxLayout* rowOf(std::initializer_list<QWidget*> widgets);
/// The layout of a panel, with its margins.
QBoxLayout* columnIn(QWidget* panel);

/// The local time of day, to the millisecond.
QString clockTime(double unixSeconds);

void savePicture(QWidget& widget, const Path& file, Overwrite overwrite);

} // namespace kiloloop::ui
