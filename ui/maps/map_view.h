#pragma once

#include "ui/maps/map_canvas.h"
#include "ui/maps/stream_roles.h"
#include "ui/models/preferences.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/notice.h"

#include <QSpinBox>

namespace kiloloop::ui {

class Plot;

/// A live view of one stream, with its menu of ways to show it and to save it. The choices for each stream are kept.
class MapView : public QWidget {
public:
    /// With `closed`, it has a button that calls that.
    MapView(EngineLink& link, Preferences& preferences, const std::function<void()>& closed = {});

    /// `usual` has the palette, the scale and the range for a stream about which nothing has been chosen.
    void watch(const QString& stream, const QString& title, const ViewRequest& usual);
    QString stream() const { return qt(m_request.stream); }
    MapCanvas& canvas() const { return *m_canvas; }

private:
    enum class Dark : std::uint8_t { None, OfLoop, Held };

    QMenu* makeMenu();
    void present();
    void presentRegion();
    void followLoops();
    QVariantList choices() const;
    void restore(const QVariantList& choices);
    void saveFits();

    EngineLink& m_link;
    Preferences& m_preferences;
    StreamRoles m_roles;
    MapCanvas* m_canvas = new MapCanvas{kRedrawPeriod, [this] { present(); }};
    ViewRequest& m_request = m_canvas->request();
    Dark m_dark = Dark::None;
    bool m_showsLenslets = true;
    QVariantList m_keptChoices;
    QLabel* m_title = makeLabel();
    QSpinBox* m_slice = new QSpinBox;
    QWidget* m_limits = new QWidget;
    std::array<QLineEdit*, 2> m_limitFields{};
    Notice* m_statistics = new Notice;
    Notice* m_notice = new Notice;
    Plot* m_profiles = nullptr;
};

} // namespace kiloloop::ui
