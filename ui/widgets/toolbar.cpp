#include "ui/widgets/toolbar.h"

#include "core/text.h"
#include "ui/models/loop_facts.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/input_guard.h"
#include "ui/widgets/state_label.h"
#include "ui/widgets/theme.h"

#include <QToolButton>

namespace kiloloop::ui {
namespace {

QToolButton* buttonFor(const QString& name, QAction* action) {
    auto* button = named(name, new QToolButton);
    button->setDefaultAction(action);
    button->setFocusPolicy(Qt::NoFocus); // So that the space bar cannot press it.
    button->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    return button;
}

} // namespace

Toolbar::Toolbar(const EngineLink& link, const Actions& actions)
    : m_link(link), m_state(named("state", makeLabel())), m_activity(named("activity", makeLabel())) {
    setObjectName("toolbar");
    QToolButton* open = buttonFor("openAll", actions.openAll);
    new InputGuard{*open};
    // The emergency button lies to the right of every menu.
    QBoxLayout* row = rowOf({m_state, buttonFor("new", actions.newLoop), buttonFor("start", actions.start),
                             buttonFor("stop", actions.stop), buttonFor("close", actions.close), open,
                             buttonFor("zero", actions.zero), buttonFor("record", actions.record), m_activity});
    row->setStretchFactor(m_activity, 1);
    row->setContentsMargins(4, 0, 4, 3);
    setLayout(row);
    m_state->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    m_state->setFixedWidth(fontMetrics().horizontalAdvance("✖ OPENED ITSELF  name__") * 11 / 10);
    connect(&link, &EngineLink::statusChanged, this, &Toolbar::follow);
}

void Toolbar::follow() {
    const LoopSummary& loop = m_link.selected();
    const StateLabel state = stateOf(loop, m_link.live());
    m_state->setText(m_link.hasLoops() || !m_link.live() ? state.text.toUpper() + "  " + qt(loop.name) : "No loops");
    setTextColour(*m_state, state.colour);
    QStringList activities;
    if (!m_link.disturbed().isEmpty()) activities << "⚠ Disturbing " + m_link.disturbed();
    for (const LoopSummary& each : m_link.loops()) {
        if (!each.recording || !each.recordingNow()) continue;
        const auto seconds = static_cast<int>(m_link.now() - each.recording->startTime);
        activities << qt(fmt::format("● Recording {}  {}:{:02}:{:02}, {}", each.name, seconds / 3600, seconds / 60 % 60,
                                     seconds % 60, formatBytes(static_cast<double>(each.recording->bytes))));
    }
    m_activity->setText(activities.join("   "));
    setTextColour(*m_activity, m_link.disturbed().isEmpty() ? colour::kGood : colour::kWarning);
}

} // namespace kiloloop::ui
