#pragma once

#include "ui/maps/map_view.h"

#include <QGridLayout>

namespace kiloloop::ui {

/// The selected loop's input and output, and any other views.
class MapsPanel : public QWidget {
public:
    explicit MapsPanel(EngineLink& link);

    /// Unless one that can be closed shows it already.
    void addView(const QString& stream, Palette palette = Palette::Viridis, Scale scale = Scale::Linear);
    /// Of the busiest view, since the last call.
    std::size_t takeRedraws();

private:
    void follow();
    void removeView(QWidget* view);
    void arrange();

    EngineLink& m_link;
    QGridLayout* m_grid = new QGridLayout;
    QLabel* m_hint = new QLabel{"Double-click a stream to view it."};
    /// The input's and the output's come first.
    std::vector<MapView*> m_views;
    bool m_hasLoop = false;
    bool m_simulated = false;
    std::string m_folder;
};

} // namespace kiloloop::ui
