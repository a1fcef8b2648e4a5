#include "ui/replay_window.h"

#include "ui/maps/maps_panel.h"
#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/widgets/alarm_bar.h"
#include "ui/widgets/state_label.h"

#include <QDateTime>
#include <QScreen>
#include <QToolButton>

namespace kiloloop::ui {
namespace {

/// For a file that has no times.
constexpr double kFramesPerSecond = 20;

} // namespace

ReplayWindow::ReplayWindow(std::shared_ptr<Playback> playback, const QString& path, Alarms& alarms, QAction* openAll)
    : m_playback(std::move(playback)),
      m_step(m_playback->timed() ? std::max(1e-3, (m_playback->end() - m_playback->begin()) / 2e9) : 1),
      m_feed(50ms, [this] { return planSeek(); }) {
    setObjectName("replay");
    setAttribute(Qt::WA_DeleteOnClose);
    setAttribute(Qt::WA_QuitOnClose, false);
    setWindowTitle("Replay of " + path);
    const bool hasLoops = !m_playback->ask({{"command", "status"}})["loops"].empty();
    resize((hasLoops ? QSize{1150, 640} : QSize{760, 600}).boundedTo(screen()->availableSize() * 0.9));
    auto* maps = named("Maps", new MapsPanel{m_link, m_preferences});
    setCentralWidget(maps);
    if (hasLoops) {
        addPanels(Qt::BottomDockWidgetArea, 42,
                  {{"Trends", makeTrendsPanel(m_link, m_preferences, m_playback.get())},
                   {"Modes", makeModesPanel(m_link, m_preferences)},
                   {"Timing", makeTimingPanel(m_link)},
                   {"Events", makeEventsPanel(m_link)},
                   {"Streams", makeStreamsPanel(m_link, [maps](const QString& stream) { maps->addView(stream); })}});
    } else if (m_playback->files().size() > 1) {
        addPanels(Qt::BottomDockWidgetArea, 25,
                  {{"Streams", makeStreamsPanel(m_link, [maps](const QString& stream) { maps->addView(stream); })}});
    }
    setMenuWidget(makeTransport(alarms, openAll));
    connect(&m_link, &EngineLink::statusChanged, this, &ReplayWindow::follow);
}

QWidget* ReplayWindow::makeTransport(Alarms& alarms, QAction* openAll) {
    m_slider = named("time", new QSlider{Qt::Horizontal});
    m_slider->setRange(0, static_cast<int>(std::ceil((m_playback->end() - m_playback->begin()) / m_step)));
    m_slider->setPageStep(m_slider->maximum() / 20 + 1);
    m_slider->setValue(
        m_sought =
            qRound((m_playback->ask({{"command", "status"}})["time"].get<double>() - m_playback->begin()) / m_step));
    m_play = makeButton("Play", "At the speed at which it was recorded", [this] {
        m_playedAt = m_playedAt ? std::nullopt : std::optional{Clock::now()};
        if (m_playedAt && m_slider->value() == m_slider->maximum()) m_slider->setValue(0);
    });
    for (QWidget* control : std::array<QWidget*, 2>{m_slider, m_play}) control->setEnabled(m_slider->maximum() > 0);
    m_loop = new QComboBox;
    m_loop->hide();
    connect(m_loop, &QComboBox::textActivated, &m_link, &EngineLink::select);
    m_time = named("instant", new QLabel);
    m_time->setFixedWidth(fontMetrics().horizontalAdvance(
        m_playback->timed() ? "2027-01-01 00:00:00.000  ✖ opened itself" : "frame 0000000 of 0000000"));
    auto* open = named("openAll", new QToolButton);
    open->setDefaultAction(openAll);
    open->setFocusPolicy(Qt::NoFocus);
    m_notice = new Notice;
    auto* transport = named("toolbar", new QWidget);
    QBoxLayout* column = columnIn(transport);
    column->addLayout(rowOf({named("state", new QLabel{"REPLAY"}), m_loop, m_play, m_slider, m_time, open}));
    column->addWidget(m_notice);
    column->addWidget(new AlarmBar{alarms});
    return transport;
}

Task ReplayWindow::planSeek() {
    if (m_playedAt && !m_slider->isSliderDown()) {
        const double stepsPerSecond = m_playback->timed() ? 1 / m_step : kFramesPerSecond;
        const double steps = std::floor(toSeconds(Clock::now() - *m_playedAt) * stepsPerSecond);
        *m_playedAt += fromSeconds(steps / stepsPerSecond);
        m_slider->setValue(static_cast<int>(std::min<double>(m_slider->value() + steps, m_slider->maximum())));
        if (m_slider->value() == m_slider->maximum()) m_playedAt.reset();
    } else if (m_playedAt) {
        m_playedAt = Clock::now();
    }
    m_play->setText(m_playedAt ? "Pause" : "Play");
    if (std::exchange(m_sought, m_slider->value()) == m_slider->value()) return {};
    return [this, time = m_playback->begin() + m_step * m_sought]() -> Delivery {
        QString trouble;
        try {
            m_playback->seek(time);
        } catch (const std::exception& error) {
            trouble = qt(describe(error));
        }
        return [this, trouble] {
            m_notice->complain(trouble);
            m_link.refresh();
        };
    };
}

void ReplayWindow::follow() {
    for (std::size_t i = m_loop->count(); i < m_link.loops().size(); ++i) m_loop->addItem(qt(m_link.loops()[i].name));
    m_loop->setVisible(m_loop->count() > 1);
    m_loop->setCurrentText(m_link.selectedName());
    const QString state = m_link.selected().control ? "  " + stateOf(m_link.selected(), true).text : "";
    m_time->setText(
        m_playback->timed()
            ? QDateTime::fromMSecsSinceEpoch(qRound64(1e3 * m_link.now())).toString("yyyy-MM-dd HH:mm:ss.zzz") + state
            : QString{"frame %1 of %2"}.arg(m_link.now(), 0, 'f', 0).arg(m_slider->maximum() + 1));
}

} // namespace kiloloop::ui
