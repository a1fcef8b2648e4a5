#pragma once

#include "ui/maps/map_view.h"

#include <QGridLayout>

namespace kiloloop::ui {

/// The selected loop's input and output, and any other views.
class MapsPanel : public QWidget {
public:
    MapsPanel(EngineLink& link, Preferences& preferences);

    /// Unless one that can be closed shows it already. It comes back whenever these streams are shown again.
    void addView(const QString& stream);
    /// Of the busiest view, since the last call.
    std::size_t takeRedraws();

private:
    void follow();
    void followAddedViews();
    QString addedKey() const;
    QStringList added() const;
    void arrange();

    EngineLink& m_link;
    Preferences& m_preferences;
    QGridLayout* m_grid = new QGridLayout;
    QLabel* m_hint = new QLabel{"Double-click a stream to view it."};
    /// The input's and the output's come first.
    std::vector<MapView*> m_views;
    bool m_hasLoop = false;
    QStringList m_added;
};

} // namespace kiloloop::ui
