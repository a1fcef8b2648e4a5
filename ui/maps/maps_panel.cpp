#include "ui/maps/maps_panel.h"

#include "realtime/telemetry.h"
#include "ui/models/loop_facts.h"

#include <QScrollArea>

namespace kiloloop::ui {

MapsPanel::MapsPanel(EngineLink& link, Preferences& preferences)
    : m_link(link), m_preferences(preferences),
      m_views{named("inputMap", new MapView{link, preferences}), named("outputMap", new MapView{link, preferences})} {
    auto* page = new QWidget;
    page->setLayout(m_grid);
    m_grid->setContentsMargins({});
    m_grid->setSpacing(6);
    m_hint->setAlignment(Qt::AlignCenter);
    auto* scroll = new QScrollArea;
    scroll->setWidget(page);
    scroll->setWidgetResizable(true);
    scroll->setFrameShape(QFrame::NoFrame);
    columnIn(this)->addWidget(scroll);
    arrange();
    connect(&link, &EngineLink::statusChanged, this, &MapsPanel::follow);
}

void MapsPanel::follow() {
    const LoopSummary& loop = m_link.selected();
    std::string input = loop.inputs.empty() ? "" : loop.inputs.front();
    std::string output = outputOf(loop);
    if (m_link.replays()) { // A loop's recording has its rings, and not its camera.
        input = ringName(loop.name, m_link.folder().has(ringName(loop.name, Ring::Slopes)) ? Ring::Slopes
                                    : loop.control                                         ? Ring::Residual
                                                                                           : Ring::Timing);
        output = ringName(loop.name, Ring::Out);
    }
    const bool spots = !m_link.replays() && loop.setting(sensorKey(loop, input, "grid")).is_array();
    m_views[0]->watch(qt(input), qt("In: " + input), {.palette = spots ? Palette::Inferno : Palette::Viridis});
    m_views[1]->watch(qt(output), qt("Out: " + output), {.palette = Palette::Diverging, .range = RangeMode::Stroke});
    if (std::exchange(m_hasLoop, m_link.hasLoops()) != m_link.hasLoops()) arrange();
    if (m_link.live()) followAddedViews();
}

QString MapsPanel::addedKey() const {
    return "maps/" + streamsName(m_link.status());
}

QStringList MapsPanel::added() const {
    if (const QVariant chosen = m_preferences[addedKey()]; chosen.isValid()) return chosen.toStringList();
    // Until the operator chooses, a simulated telescope shows its star.
    const SimulatorStatus simulator = m_link.status().simulator.value_or(SimulatorStatus{});
    if (simulator.strehl) return {qt(simulator.streams.at(0) + "_star")};
    return m_link.replays() && !m_link.hasLoops() ? qtList(m_link.folder().names()).mid(0, 4) : QStringList{};
}

void MapsPanel::addView(const QString& stream) {
    if (!added().contains(stream)) m_preferences.set(addedKey(), added() << stream);
    followAddedViews();
}

void MapsPanel::followAddedViews() {
    if (std::exchange(m_added, added()) == added()) return;
    std::vector<MapView*> before(m_views.begin() + 2, m_views.end());
    m_views.resize(2);
    for (const QString& stream : std::as_const(m_added)) {
        if (const auto kept = std::ranges::find(before, stream, &MapView::stream); kept != before.end()) {
            m_views.push_back(*kept);
            before.erase(kept);
            continue;
        }
        const auto close = [this, stream] {
            QStringList others = added();
            others.removeAll(stream);
            m_preferences.set(addedKey(), others);
            followAddedViews();
        };
        const bool star = stream.endsWith("_star");
        m_views.push_back(named("map:" + stream, new MapView{m_link, m_preferences, close}));
        m_views.back()->watch(
            stream, stream,
            {.palette = star ? Palette::Inferno : Palette::Viridis, .scale = star ? Scale::Log : Scale::Linear});
    }
    for (MapView* closed : before) {
        closed->setObjectName({});
        closed->hide();
        closed->deleteLater();
    }
    arrange();
}

void MapsPanel::arrange() {
    while (const QLayoutItem* item = m_grid->takeAt(0)) delete item;
    const int first = m_hasLoop ? 0 : 2;
    const int shown = static_cast<int>(m_views.size()) - first;
    const int columns = shown <= 5 ? std::max(shown, 1) : std::min(5, divideUp(shown, 2));
    for (int column = 0; column < std::max(columns, m_grid->columnCount()); ++column)
        m_grid->setColumnStretch(column, column < columns ? 1 : 0);
    m_grid->addWidget(m_hint, 0, 0);
    m_hint->setVisible(shown == 0);
    for (int i = 0; i < std::ssize(m_views); ++i) {
        m_grid->addWidget(m_views[i], std::max(i - first, 0) / columns, std::max(i - first, 0) % columns);
        m_views[i]->setVisible(i >= first);
    }
}

std::size_t MapsPanel::takeRedraws() {
    std::size_t most = 0;
    for (MapView* view : m_views) most = std::max(most, view->canvas().takeRedraws());
    return most;
}

} // namespace kiloloop::ui
