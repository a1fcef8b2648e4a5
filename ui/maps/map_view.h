#pragma once

#include "ui/maps/map_canvas.h"
#include "ui/models/engine_link.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"

#include <QSpinBox>

namespace kiloloop::ui {

class Plot;

/// A live view of one stream, with its menu of colours, scales and ways to save it.
class MapView : public QWidget {
public:
    /// With `closed`, it has a button that calls that.
    MapView(const EngineLink& link, const std::function<void()>& closed = {});

    void watch(const QString& stream, const QString& title, Palette palette, Scale scale = Scale::Linear);
    QString stream() const { return qt(m_request.stream); }
    MapCanvas& canvas() const { return *m_canvas; }

private:
    QMenu* makeMenu();
    Task planLook();
    void present(const Picture& picture);
    void followLoops();
    void saveFits();

    const EngineLink& m_link;
    ViewRequest m_request;
    QLabel* m_title = new QLabel;
    QSpinBox* m_slice = new QSpinBox;
    MapCanvas* m_canvas = new MapCanvas{m_request};
    QWidget* m_limits = new QWidget;
    std::array<QLineEdit*, 2> m_limitFields{};
    Notice* m_statistics = new Notice;
    Notice* m_notice = new Notice;
    Plot* m_cuts = nullptr;
    PictureSource m_source;
    Feed m_feed;
};

} // namespace kiloloop::ui
