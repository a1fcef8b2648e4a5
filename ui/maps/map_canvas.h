#pragma once

#include "ui/maps/picture_source.h"
#include "ui/models/feed.h"

#include <QWidget>

namespace kiloloop::ui {

/// Keeps a picture up to date and draws it, with square pixels or as bars. The mouse zooms, pans, and marks a region or
/// a target.
class MapCanvas : public QWidget {
public:
    /// `presented` is called with each new picture.
    explicit MapCanvas(std::chrono::milliseconds period = kRedrawPeriod, std::function<void()> presented = {});

    /// What to show. A change takes effect with the next picture.
    ViewRequest& request() { return m_request; }
    /// In place of a stream; without one, it shows the text.
    void showStill(std::shared_ptr<const Image> image, const QString& otherwise);
    /// A stream that is not expected to move, such as the mirror of an open loop, is never called stale.
    void expectFrames(bool expected) { m_expectsFrames = expected; }
    std::optional<QPoint> target() const { return m_target; }
    void setTarget(std::optional<QPoint> target);

    const Picture& picture() const { return m_picture; }
    /// The line under the picture: the value at the cursor, or else what is shown.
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
    Task planLook();
    QRectF pictureArea() const;
    /// Moves it inside the picture.
    void zoomTo(QPoint corner, QSize size);

    ViewRequest m_request;
    std::function<void()> m_presented;
    Picture m_picture;
    bool m_expectsFrames = true;
    std::optional<QPointF> m_cursor;
    std::optional<QPoint> m_target;
    /// Where the button went down, and what was shown then.
    QPointF m_dragStart;
    QRect m_shownAtDrag;
    std::size_t m_redraws = 0;
    /// Whether the last picture has been thrown away, which the source does not know.
    bool m_sourceIsOutdated = false;
    PictureSource m_source;
    Feed m_feed;
};

} // namespace kiloloop::ui
