#pragma once

#include <QAbstractButton>

namespace kiloloop::ui {

/// Sees every event of the application before any widget does, so that nothing can stand between the operator and the
/// emergency button, and so that scrolling past a control does not change it.
class InputGuard : public QObject {
public:
    static constexpr Qt::Key kEmergencyKey = Qt::Key_F12;

    /// It lasts as long as the button.
    explicit InputGuard(QAbstractButton& emergency);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    bool isEmergency(const QWidget& widget, const QEvent& event) const;

    QAbstractButton& m_emergency;
};

} // namespace kiloloop::ui
