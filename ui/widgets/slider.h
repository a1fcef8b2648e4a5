#pragma once

#include <QSlider>
#include <QWheelEvent>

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
    /// Scrolling past it must not change it.
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

} // namespace kiloloop::ui
