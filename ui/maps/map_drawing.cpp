#include "ui/maps/map_drawing.h"

#include "parallel/reduce.h"
#include "ui/widgets/theme.h"

namespace kiloloop::ui {

QPointF PixelMapping::placeOf(QPointF pixel) const {
    return {area.left() + (pixel.x() - shown.left() + 0.5) * area.width() / shown.width(),
            area.bottom() - (pixel.y() - shown.top() + 0.5) * area.height() / shown.height()};
}

QRectF PixelMapping::areaOf(const QRect& pixels) const {
    return {placeOf({pixels.left() - 0.5, pixels.bottom() + 0.5}), placeOf({pixels.right() + 0.5, pixels.top() - 0.5})};
}

QPoint PixelMapping::pixelAt(QPointF place) const {
    const auto along = [](double share, int count) {
        return std::min(static_cast<int>(std::clamp(share, 0.0, 1.0) * count), count - 1);
    };
    return shown.topLeft() + QPoint{along((place.x() - area.left()) / area.width(), shown.width()),
                                    along((area.bottom() - place.y()) / area.height(), shown.height())};
}

/// Where there are more values than pixels, a bar spans the extremes of those that share it.
void drawBars(QPainter& painter, const Picture& picture, const PixelMapping& pixels) {
    const QRectF& area = pixels.area;
    const double span = picture.high > picture.low ? picture.high - picture.low : 1;
    const auto heightOf = [&](double value) {
        return area.bottom() - std::clamp((value - picture.low) / span, 0.0, 1.0) * area.height();
    };
    const int each = divideUp(picture.shown.width(), std::max(static_cast<int>(area.width()), 1));
    for (int first = picture.shown.left(); first <= picture.shown.right(); first += each) {
        const QRect values = QRect{first, 0, each, 1} & picture.shown;
        Statistics extremes = Statistics::of(0);
        for (int i = values.left(); i <= values.right(); ++i) extremes = extremes + Statistics::of(picture.at({i, 0}));
        QRectF bar = pixels.areaOf(values);
        if (bar.width() > 4) bar.adjust(0.5, 0, -0.5, 0);
        const bool finite = std::cmp_greater(extremes.count, values.width());
        if (finite)
            bar = {QPointF{bar.left(), heightOf(extremes.highest)},
                   QPointF{bar.right(), heightOf(extremes.lowest) + 1}};
        painter.fillRect(bar, finite ? colour::kSeries[0] : QColor{kNanColour});
    }
}

void drawLenslets(QPainter& painter, const Lenslets& lenslets, const QList<QPointF>& slopes,
                  const PixelMapping& pixels) {
    constexpr double kSlopeMagnification = 5;
    const auto corner = [&](double column, double row) {
        return QPointF{lenslets.origin[0] + column * lenslets.pitch - 0.5,
                       lenslets.origin[1] + row * lenslets.pitch - 0.5};
    };
    const auto line = [&](QPointF from, QPointF to) { return QLineF{pixels.placeOf(from), pixels.placeOf(to)}; };
    const auto [columns, rows] = lenslets.grid;
    painter.setPen(QColor{255, 255, 255, 60});
    for (unsigned column = 0; column <= columns; ++column)
        painter.drawLine(line(corner(column, 0), corner(column, rows)));
    for (unsigned row = 0; row <= rows; ++row) painter.drawLine(line(corner(0, row), corner(columns, row)));
    painter.setPen(colour::kMark);
    for (unsigned i = 0; i < slopes.size(); ++i) {
        const unsigned row = i / columns;
        const QPointF centre = corner(i % columns + 0.5, row + 0.5);
        if (slopes[i].manhattanLength() < lenslets.pitch && !slopes[i].isNull())
            painter.drawLine(line(centre, centre + kSlopeMagnification * slopes[i]));
    }
}

void drawPixelsAtLimit(QPainter& painter, const Picture& picture, const PixelMapping& pixels) {
    constexpr qsizetype kMaxDrawn = 20'000;
    for (qsizetype i = 0; i < picture.atLimit.size(); i += picture.atLimit.size() / kMaxDrawn + 1) {
        const QRectF cell = pixels.areaOf({picture.atLimit[i], QSize{1, 1}});
        if (cell.width() < 7 || picture.isVector()) {
            painter.fillRect(
                QRectF{cell.topLeft(), QSizeF{cell.width(), picture.isVector() ? 4 : cell.height()}.expandedTo({2, 2})},
                colour::kMark);
            continue;
        }
        painter.setPen(colour::kMark);
        painter.drawLines({QLineF{cell.topLeft(), cell.bottomRight()}, QLineF{cell.bottomLeft(), cell.topRight()}});
    }
}

void drawTarget(QPainter& painter, QPoint target, const PixelMapping& pixels) {
    const QPointF centre = pixels.placeOf(target);
    painter.setPen(colour::kMark);
    painter.drawEllipse(centre, 9, 9);
    for (const QPointF way : {QPointF{1, 0}, {-1, 0}, {0, 1}, {0, -1}})
        painter.drawLine(centre + 4 * way, centre + 18 * way);
}

} // namespace kiloloop::ui
