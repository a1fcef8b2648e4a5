#include "ui/maps/map_canvas.h"

#include "ui/widgets/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace kiloloop::ui {
namespace {

constexpr double kStaleSeconds = 2;
constexpr int kBarHeight = 7;

QString figure(double value) {
    return std::isnan(value) ? "NaN" : QString::number(value, 'g', 4);
}

} // namespace

MapCanvas::MapCanvas(ViewRequest& request) : m_request(request) {
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMinimumSize(110, 100);
    setToolTip("Wheel: zoom. Drag: statistics and cuts of a region. Double click: the whole picture.");
}

void MapCanvas::setPicture(Picture picture) {
    m_picture = std::move(picture);
    update();
}

QRectF MapCanvas::pictureArea() const {
    const QRectF room = QRectF{rect()}.adjusted(4, 4, -4, -(2 * fontMetrics().height() + kBarHeight + 8));
    QRectF area{{},
                m_picture.isVector() ? room.size()
                                     : QSizeF{m_picture.shown.size()}.scaled(room.size(), Qt::KeepAspectRatio)};
    area.moveCenter(room.center());
    return area;
}

QRectF MapCanvas::areaOf(const QRect& pixels) const {
    const QRectF area = pictureArea();
    const QRect& shown = m_picture.shown;
    const QSizeF pixel{area.width() / shown.width(), area.height() / shown.height()};
    return {area.left() + (pixels.left() - shown.left()) * pixel.width(),
            area.top() + (shown.bottom() - pixels.bottom()) * pixel.height(), pixels.width() * pixel.width(),
            pixels.height() * pixel.height()};
}

QPoint MapCanvas::pixelAt(QPointF position) const {
    const QRectF area = pictureArea();
    const QRect& shown = m_picture.shown;
    const auto along = [](double share, int count) {
        return std::min(static_cast<int>(std::clamp(share, 0.0, 1.0) * count), count - 1);
    };
    return shown.topLeft() + QPoint{along((position.x() - area.left()) / area.width(), shown.width()),
                                    along((area.bottom() - position.y()) / area.height(), shown.height())};
}

QString MapCanvas::caption() const {
    if (!m_picture.frame) return {};
    if (m_cursor && pictureArea().contains(*m_cursor)) {
        const QPoint pixel = pixelAt(*m_cursor);
        const QString place =
            m_picture.isVector() ? QString::number(pixel.x()) : QString{"%1, %2"}.arg(pixel.x()).arg(pixel.y());
        return QString{"[%1] = %2"}.arg(place, QString::number(m_picture.at(pixel), 'g', 7));
    }
    QString text = QString::fromStdString(m_picture.frame->shape.squeezed().text());
    if (m_picture.shown != m_picture.whole()) text += ", zoomed";
    return m_picture.notFinite != 0 ? text + QString{", %1 NaN (magenta)"}.arg(m_picture.notFinite) : text;
}

QString MapCanvas::warning() const {
    if (!m_picture.frame) return m_picture.problem;
    if (m_request.frozen) return "FROZEN";
    return m_picture.secondsOld >= kStaleSeconds ? QString{"STALE: no frame for %1 s"}.arg(m_picture.secondsOld)
                                                 : QString{};
}

void MapCanvas::paintEvent(QPaintEvent* /*event*/) {
    ++m_redraws;
    QPainter painter{this};
    painter.fillRect(rect(), colour::kBase);
    painter.setPen(colour::kQuiet);
    if (!m_picture.frame)
        return painter.drawText(rect().adjusted(8, 8, -8, -8), Qt::AlignCenter | Qt::TextWordWrap, warning());
    drawScale(painter);
    const QRectF area = pictureArea();
    painter.setClipRect(area.adjusted(0, 0, 1, 1));
    if (m_picture.isVector()) drawBars(painter);
    if (!m_picture.isVector()) painter.drawImage(area, m_picture.colours);
    if (m_grid) drawGrid(painter);
    painter.setPen(colour::kWarning);
    if (!m_request.region.isEmpty()) painter.drawRect(areaOf(m_request.region));
    if (warning().isEmpty()) return;
    painter.setClipping(false);
    const QRectF band{0, m_request.frozen ? 0 : area.center().y() - 12, static_cast<double>(width()), 24};
    painter.fillRect(band, {0, 0, 0, 200});
    painter.drawText(band, Qt::AlignCenter, warning());
}

void MapCanvas::drawScale(QPainter& painter) const {
    const int line = fontMetrics().height();
    const QRect bar{4, height() - 2 * line - kBarHeight - 3, width() - 8, kBarHeight};
    if (!m_picture.isVector()) painter.drawImage(bar, m_picture.colourBar);
    const QRect labels{bar.left(), bar.bottom() + 2, bar.width(), line};
    painter.drawText(labels, Qt::AlignLeft, (m_picture.isVector() ? "from " : "") + figure(m_picture.low));
    painter.drawText(labels, Qt::AlignRight, (m_picture.isVector() ? "to " : "") + figure(m_picture.high));
    painter.drawText(labels.translated(0, line), Qt::AlignHCenter, caption());
}

/// Where there are more values than pixels, a bar spans the extremes of those that share it.
void MapCanvas::drawBars(QPainter& painter) const {
    const QRectF area = pictureArea();
    const double span = m_picture.high > m_picture.low ? m_picture.high - m_picture.low : 1;
    const auto heightOf = [&](double value) {
        return area.bottom() - std::clamp((value - m_picture.low) / span, 0.0, 1.0) * area.height();
    };
    const int each = divideUp(m_picture.shown.width(), std::max(static_cast<int>(area.width()), 1));
    for (int first = m_picture.shown.left(); first <= m_picture.shown.right(); first += each) {
        const QRect values = QRect{first, 0, each, 1} & m_picture.shown;
        Statistics extremes = Statistics::of(0);
        for (int i = values.left(); i <= values.right(); ++i)
            extremes = extremes + Statistics::of(m_picture.at({i, 0}));
        QRectF bar = areaOf(values);
        if (bar.width() > 4) bar.adjust(0.5, 0, -0.5, 0);
        const bool finite = std::cmp_greater(extremes.count, values.width());
        if (finite)
            bar = {QPointF{bar.left(), heightOf(extremes.highest)},
                   QPointF{bar.right(), heightOf(extremes.lowest) + 1}};
        painter.fillRect(bar, finite ? colour::kSeries[0] : QColor{kNanColour});
    }
}

void MapCanvas::drawGrid(QPainter& painter) const {
    const QRectF pixel = areaOf({0, 0, 1, 1});
    const QPointF next = areaOf({1, 1, 1, 1}).topLeft() - pixel.topLeft();
    const auto corner = [&](unsigned column, unsigned row) {
        return pixel.center() + QPointF{next.x() * (m_grid->origin[0] + column * m_grid->pitch - 0.5),
                                        next.y() * (m_grid->origin[1] + row * m_grid->pitch - 0.5)};
    };
    const auto [columns, rows] = m_grid->grid;
    painter.setPen(QColor{255, 255, 255, 60});
    for (unsigned column = 0; column <= columns; ++column) painter.drawLine(corner(column, 0), corner(column, rows));
    for (unsigned row = 0; row <= rows; ++row) painter.drawLine(corner(0, row), corner(columns, row));
}

void MapCanvas::mousePressEvent(QMouseEvent* event) {
    if (!m_picture.frame || event->button() != Qt::LeftButton) return;
    m_dragStart = pixelAt(event->position());
    m_request.region = {};
}

void MapCanvas::mouseMoveEvent(QMouseEvent* event) {
    m_cursor = event->position();
    if (m_picture.frame && event->buttons() == Qt::LeftButton)
        m_request.region = QRect::span(m_dragStart, pixelAt(*m_cursor));
    update();
}

void MapCanvas::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    m_request.zoom = m_request.region = {};
}

void MapCanvas::wheelEvent(QWheelEvent* event) {
    if (!m_picture.frame || event->angleDelta().y() == 0) return;
    const QRect whole = m_picture.whole();
    const QRect from = m_request.zoom.intersects(whole) ? m_request.zoom : whole;
    const QPoint fixed = pixelAt(event->position());
    const double factor = event->angleDelta().y() > 0 ? 1 / 1.5 : 1.5;
    const QSize size = (from.size() * factor).expandedTo({3, 3}).boundedTo(whole.size());
    const QPoint corner = fixed - (fixed - from.topLeft()) * factor;
    m_request.zoom = {{std::clamp(corner.x(), 0, whole.width() - size.width()),
                       std::clamp(corner.y(), 0, whole.height() - size.height())},
                      size};
}

void MapCanvas::leaveEvent(QEvent* /*event*/) {
    m_cursor.reset();
    update();
}

} // namespace kiloloop::ui
