#pragma once

#include "ui/maps/picture.h"

#include <QPainter>

namespace kiloloop::ui {

/// Where the pixels that are shown lie on the screen.
struct PixelMapping {
    /// Of a place in pixels, where whole numbers are their centres.
    QPointF placeOf(QPointF pixel) const;
    QRectF areaOf(const QRect& pixels) const;
    /// The nearest that is shown.
    QPoint pixelAt(QPointF place) const;

    QRectF area;
    QRect shown;
};

void drawBars(QPainter& painter, const Picture& picture, const PixelMapping& pixels);
/// The grid, and from each centre a line for its slopes.
void drawLenslets(QPainter& painter, const Lenslets& lenslets, const QList<QPointF>& slopes,
                  const PixelMapping& pixels);
void drawPixelsAtLimit(QPainter& painter, const Picture& picture, const PixelMapping& pixels);
void drawTarget(QPainter& painter, QPoint target, const PixelMapping& pixels);

} // namespace kiloloop::ui
