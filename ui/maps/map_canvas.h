#pragma once

#include "loop/settings.h"
#include "ui/maps/picture.h"

#include <QWidget>

namespace kiloloop::ui {

/// Draws a picture, with square pixels or as bars. The wheel zooms, a drag marks a region, a double click undoes both.
class MapCanvas : public QWidget {
public:
    /// It changes the request's zoom and region.
    explicit MapCanvas(ViewRequest& request);

    const Picture& picture() const { return m_picture; }
    void setPicture(Picture picture);
    void setGrid(const std::optional<Lenslets>& grid) { m_grid = grid; }
    /// The line under the picture: the value at the cursor, or else the shape.
    QString caption() const;
    /// Why the picture is not live; empty if it is.
    QString warning() const;
    /// Since the last call.
    std::size_t takeRedraws() { return std::exchange(m_redraws, 0); }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QRectF pictureArea() const;
    QRectF areaOf(const QRect& pixels) const;
    /// The nearest that is shown.
    QPoint pixelAt(QPointF position) const;
    void drawBars(QPainter& painter) const;
    void drawGrid(QPainter& painter) const;
    void drawScale(QPainter& painter) const;

    ViewRequest& m_request;
    Picture m_picture;
    std::optional<Lenslets> m_grid;
    std::optional<QPointF> m_cursor;
    QPoint m_dragStart;
    std::size_t m_redraws = 0;
};

} // namespace kiloloop::ui
