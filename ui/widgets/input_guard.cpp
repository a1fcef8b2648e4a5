#include "ui/widgets/input_guard.h"

#include "ui/widgets/dialogs.h"

#include <QAbstractSpinBox>
#include <QApplication>
#include <QComboBox>
#include <QKeyEvent>
#include <QSlider>
#include <QTimer>

namespace kiloloop::ui {
namespace {

/// Qt's file dialog has messages of its own, and they are modal. Each is declined, and shown again as one that is not.
void replaceModalMessage(QMessageBox& box) {
    const bool asks = box.standardButtons().testFlag(QMessageBox::No);
    QTimer::singleShot(0, box.button(asks ? QMessageBox::No : QMessageBox::Ok), &QAbstractButton::click);
    showMessage(box.parentWidget(), asks ? "That cannot be done from here." : box.text(), QMessageBox::Close);
}

/// In the middle of the button's window, but never over the button.
void placeBelow(const QWidget& button, QWidget& dialog) {
    const QPoint centred = button.window()->geometry().center() - dialog.rect().center();
    dialog.move(std::max(centred.x(), button.window()->x()),
                std::max(centred.y(), button.mapToGlobal(button.rect().bottomLeft()).y() + 8));
}

bool changesWithTheWheel(const QWidget* widget) {
    return qobject_cast<const QComboBox*>(widget) != nullptr ||
           qobject_cast<const QAbstractSpinBox*>(widget) != nullptr || qobject_cast<const QSlider*>(widget) != nullptr;
}

} // namespace

InputGuard::InputGuard(QAbstractButton& emergency) : QObject(&emergency), m_emergency(emergency) {
    qApp->installEventFilter(this);
}

bool InputGuard::isEmergency(const QWidget& widget, const QEvent& event) const {
    if (event.type() == QEvent::KeyPress) return static_cast<const QKeyEvent&>(event).key() == kEmergencyKey;
    if (event.type() != QEvent::MouseButtonPress || widget.window()->windowType() != Qt::Popup) return false;
    // An open menu gets every click, wherever it falls.
    const QPoint place = static_cast<const QMouseEvent&>(event).globalPosition().toPoint();
    return m_emergency.rect().contains(m_emergency.mapFromGlobal(place)) &&
           !widget.window()->geometry().contains(place);
}

bool InputGuard::eventFilter(QObject* watched, QEvent* event) {
    auto* widget = qobject_cast<QWidget*>(watched);
    if (widget == nullptr) return false;
    if (event->type() == QEvent::ShortcutOverride && static_cast<QKeyEvent*>(event)->key() == kEmergencyKey) {
        event->accept(); // It then comes as a key, whichever widget has the keyboard.
        return true;
    }
    if (isEmergency(*widget, *event)) {
        m_emergency.click();
        for (QWidget* popup = nullptr; (popup = QApplication::activePopupWidget()) != nullptr && popup->close();) {
        }
        return true;
    }
    if (event->type() == QEvent::Show && widget->isModal()) {
        if (auto* box = qobject_cast<QMessageBox*>(widget)) replaceModalMessage(*box);
    }
    if (event->type() == QEvent::Show && !event->spontaneous() && qobject_cast<QDialog*>(widget) != nullptr)
        placeBelow(m_emergency, *widget);
    if (event->type() != QEvent::Wheel || !changesWithTheWheel(widget)) return false;
    event->ignore(); // So it goes on to whatever scrolls around the control.
    return true;
}

} // namespace kiloloop::ui
