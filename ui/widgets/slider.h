#pragma once

#include <QKeyEvent>
#include <QSlider>

namespace kiloloop::ui {

/// For a value that reaches a mirror. `valueChanged` comes only when the user has moved it and let go.
class Slider : public QSlider {
public:
    explicit Slider(int highest) : QSlider(Qt::Horizontal) {
        setRange(0, highest);
        setTracking(false);
    }

    void present(int inForce) {
        const QSignalBlocker notTheUser{this};
        if (!isSliderDown()) setValue(inForce);
    }

protected:
    /// One key must not throw the value to an end of its range.
    void keyPressEvent(QKeyEvent* event) override {
        if (event->key() != Qt::Key_Home && event->key() != Qt::Key_End) QSlider::keyPressEvent(event);
    }
};

} // namespace kiloloop::ui
