#include "ui/maps/map_canvas.h"

#include "ui/maps/map_drawing.h"
#include "ui/widgets/theme.h"

#include <QMouseEvent>

namespace kiloloop::ui {
namespace {

constexpr double kStaleSeconds = 2;
constexpr int kBarHeight = 5;

} // namespace

MapCanvas::MapCanvas(std::chrono::milliseconds period, std::function<void()> presented)
    : m_presented(std::move(presented)), m_feed(period, [this] { return planLook(); }) {
    setMouseTracking(true);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setContextMenuPolicy(Qt::PreventContextMenu);
    setMinimumSize(90, 80);
    setToolTip("Wheel: zoom. Right drag: pan. Left drag: a region's figures. Ctrl+click: a target. Double click: the "
               "whole picture.");
}

void MapCanvas::showStill(std::shared_ptr<const Image> image, const QString& otherwise) {
    m_request.still = std::move(image);
    if (m_request.still || (!m_picture.frame && m_picture.problem == otherwise)) return;
    m_picture = {.problem = otherwise};
    m_sourceIsOutdated = true;
    update();
}

void MapCanvas::setTarget(std::optional<QPoint> target) {
    m_target = target;
    update();
}

Task MapCanvas::planLook() {
    if (!isVisible() || (!m_request.still && (m_request.stream.empty() || m_request.folder.empty()))) return {};
    return [this, request = m_request, afresh = std::exchange(m_sourceIsOutdated, false)]() -> Delivery {
        if (afresh) m_source = {};
        std::optional<Picture> picture = m_source.look(request);
        if (!picture) return {};
        return [this, request, picture = std::move(*picture)] {
            if (request.stream != m_request.stream || request.still != m_request.still) return;
            m_picture = picture;
            update();
            if (m_presented) m_presented();
        };
    };
}

QRectF MapCanvas::pictureArea() const {
    const QRectF room = QRectF{rect()}.adjusted(4, 4, -4, -(2 * fontMetrics().height() + kBarHeight + 6));
    QRectF area{{},
                m_picture.isVector() ? room.size()
                                     : QSizeF{m_picture.shown.size()}.scaled(room.size(), Qt::KeepAspectRatio)};
    area.moveCenter(room.center());
    return area;
}

QString MapCanvas::caption() const {
    if (!m_picture.frame) return {};
    if (m_cursor && pictureArea().contains(*m_cursor)) {
        const QPoint pixel = PixelMapping{pictureArea(), m_picture.shown}.pixelAt(*m_cursor);
        const QString place =
            m_picture.isVector() ? QString::number(pixel.x()) : QString{"%1, %2"}.arg(pixel.x()).arg(pixel.y());
        return QString{"[%1] = %2"}.arg(place, QString::number(m_picture.at(pixel), 'g', 7));
    }
    QStringList parts{QString::fromStdString(m_picture.frame->shape.squeezed().text())};
    if (m_picture.notFinite != 0) parts << QString{"%1 NaN (magenta)"}.arg(m_picture.notFinite);
    if (!m_picture.atLimit.empty())
        parts << QString{m_picture.stroke ? "%1 clipped" : "%1 saturated"}.arg(m_picture.atLimit.size());
    if (m_picture.darkSubtracted) parts << "less the dark";
    if (m_picture.averaged > 1) parts << QString{"mean of %1"}.arg(m_picture.averaged);
    if (m_picture.shown != m_picture.whole()) parts << "zoomed";
    return parts.join(", ");
}

QString MapCanvas::warning() const {
    if (!m_picture.frame) return m_picture.problem;
    if (m_request.frozen) return "FROZEN";
    return m_expectsFrames && m_picture.secondsOld >= kStaleSeconds
               ? QString{"STALE: no frame for %1 s"}.arg(m_picture.secondsOld, 0, 'f', 0)
               : QString{};
}

void MapCanvas::paintEvent(QPaintEvent* /*event*/) {
    ++m_redraws;
    QPainter painter{this};
    painter.fillRect(rect(), colour::kBase);
    painter.setPen(colour::kQuiet);
    if (!m_picture.frame)
        return painter.drawText(rect().adjusted(8, 8, -8, -8), Qt::AlignCenter | Qt::TextWordWrap, warning());

    const int line = fontMetrics().height();
    const QRect bar{4, height() - 2 * line - kBarHeight - 2, width() - 8, kBarHeight};
    if (!m_picture.isVector()) painter.drawImage(bar, m_picture.colourBar);
    const QRect labels{bar.left(), bar.bottom() + 2, bar.width(), line};
    const auto figure = [this](double value) { return QString::number(value, 'g', width() < 140 ? 2 : 4); };
    painter.drawText(labels, Qt::AlignLeft, (m_picture.isVector() ? "from " : "") + figure(m_picture.low));
    painter.drawText(labels, Qt::AlignRight, (m_picture.isVector() ? "to " : "") + figure(m_picture.high));
    painter.drawText(labels.translated(0, line), Qt::AlignHCenter,
                     fontMetrics().elidedText(caption(), Qt::ElideRight, labels.width()));

    const PixelMapping pixels{pictureArea(), m_picture.shown};
    painter.setClipRect(pixels.area.adjusted(0, 0, 1, 1));
    m_picture.isVector() ? drawBars(painter, m_picture, pixels) : painter.drawImage(pixels.area, m_picture.colours);
    if (m_request.spots) drawLenslets(painter, m_request.spots->lenslets, m_picture.slopes, pixels);
    drawPixelsAtLimit(painter, m_picture, pixels);
    if (m_target) drawTarget(painter, *m_target, pixels);
    painter.setPen(colour::kWarning);
    if (!m_request.region.isEmpty()) painter.drawRect(pixels.areaOf(m_request.region));
    if (warning().isEmpty()) return;
    painter.setClipping(false);
    const QRectF band{0, m_request.frozen ? 0 : pixels.area.center().y() - 12, static_cast<double>(width()), 24};
    painter.fillRect(band, {0, 0, 0, 200});
    painter.drawText(band, Qt::AlignCenter, warning());
}

void MapCanvas::zoomTo(QPoint corner, QSize size) {
    const QSize spare = m_picture.whole().size() - size;
    m_request.zoom = {{std::clamp(corner.x(), 0, spare.width()), std::clamp(corner.y(), 0, spare.height())}, size};
}

void MapCanvas::mousePressEvent(QMouseEvent* event) {
    m_dragStart = event->position();
    m_shownAtDrag = m_picture.shown;
    if (!m_picture.frame || event->button() != Qt::LeftButton) return;
    m_request.region = {};
    if (event->modifiers() != Qt::ControlModifier) return;
    const QPoint pixel = PixelMapping{pictureArea(), m_picture.shown}.pixelAt(m_dragStart);
    setTarget(m_target == pixel ? std::nullopt : std::optional{pixel});
}

void MapCanvas::mouseMoveEvent(QMouseEvent* event) {
    m_cursor = event->position();
    update();
    if (!m_picture.frame || event->buttons() == Qt::NoButton || !m_picture.whole().contains(m_shownAtDrag)) return;
    const PixelMapping pixels{pictureArea(), m_shownAtDrag};
    if (event->buttons() == Qt::LeftButton) {
        m_request.region = QRect::span(pixels.pixelAt(m_dragStart), pixels.pixelAt(*m_cursor));
        return;
    }
    const QPointF moved = (*m_cursor - m_dragStart) * m_shownAtDrag.width() / pixels.area.width();
    zoomTo(m_shownAtDrag.topLeft() + QPointF{-moved.x(), moved.y()}.toPoint(), m_shownAtDrag.size());
}

void MapCanvas::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    m_request.zoom = m_request.region = {};
}

void MapCanvas::wheelEvent(QWheelEvent* event) {
    if (!m_picture.frame || event->angleDelta().y() == 0) return;
    const QRect whole = m_picture.whole();
    const QRect from = m_request.zoom.intersects(whole) ? m_request.zoom : whole;
    const QPoint fixed = PixelMapping{pictureArea(), m_picture.shown}.pixelAt(event->position());
    const double factor = event->angleDelta().y() > 0 ? 1 / 1.5 : 1.5;
    zoomTo(fixed - (fixed - from.topLeft()) * factor,
           (from.size() * factor).expandedTo({3, 3}).boundedTo(whole.size()));
}

void MapCanvas::leaveEvent(QEvent* /*event*/) {
    m_cursor.reset();
    update();
}

} // namespace kiloloop::ui
