#include "ui/main_window.h"

#include "ui/maps/maps_panel.h"
#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/replay_window.h"
#include "ui/widgets/alarm_bar.h"
#include "ui/widgets/dialogs.h"

#include <QApplication>
#include <QCloseEvent>
#include <QMimeData>
#include <QStatusBar>
#include <QTabWidget>

namespace kiloloop::ui {
namespace {

const QStringList kBottomPanels{"Trends", "Modes", "Timing", "Mirror", "Calibrate", "Jobs", "Events"};

Path screenshotOf(const QString& panel, const Path& folder) {
    return folder / (panel.toLower().toStdString() + ".png");
}

QString droppedFile(const QDropEvent& event) {
    const QList<QUrl> urls = event.mimeData()->urls();
    return urls.size() == 1 ? urls[0].toLocalFile() : QString{};
}

QWidget* makeJobsPanel() {
    auto* jobs = named("jobs", new QTabWidget);
    jobs->setDocumentMode(true);
    jobs->addTab(named("Bench", makeBenchPage()), "Bench");
    jobs->addTab(named("Axpy", makeAxpyPage()), "Axpy");
    jobs->addTab(named("Tracks", makeTracksPage()), "Tracks");
    return jobs;
}

void letEventsPass(Duration time) {
    QEventLoop loop;
    QTimer::singleShot(std::chrono::duration_cast<std::chrono::milliseconds>(time), &loop, &QEventLoop::quit);
    loop.exec();
}

} // namespace

MainWindow::MainWindow(Session& session, QSize size)
    : m_link(session), m_preferences(!size.isValid()), m_summary(named("summary", makeLabel())) {
    setAcceptDrops(true);
    statusBar()->addWidget(m_summary, 1);
    size.isValid() ? resize(size) : fitToScreen({1700, 1000});
    restoreGeometry(m_preferences["geometry"].toByteArray());
    makePanels();
    makeTop();
    keepAsDefaultLayout();
    restoreState(m_preferences["layout"].toByteArray());
    connect(&m_link, &EngineLink::statusChanged, this, &MainWindow::follow);
    connect(&m_alarms, &Alarms::changed, this, [this] {
        follow();
        if (m_alarms.faults() != 0) QApplication::alert(this);
    });
    connect(&m_second, &QTimer::timeout, this, [this] { m_redrawsPerSecond = m_maps->takeRedraws(); });
    m_second.setTimerType(Qt::PreciseTimer);
    m_second.start(1s);
    follow();
}

MainWindow::~MainWindow() {
    m_preferences.set("geometry", saveGeometry());
    m_preferences.set("layout", saveState());
    qDeleteAll(findChildren<QMainWindow*>());
    deletePanels();
}

void MainWindow::makePanels() {
    setCentralWidget(m_maps = named("Maps", new MapsPanel{m_link, m_preferences}));
    addPanels(Qt::BottomDockWidgetArea, 34,
              {{"Trends", makeTrendsPanel(m_link, m_preferences)},
               {"Modes", makeModesPanel(m_link, m_preferences)},
               {"Timing", makeTimingPanel(m_link)},
               {"Mirror", makeMirrorPanel(m_link)},
               {"Calibrate", makeCalibrationPanel(m_link)},
               {"Jobs", makeJobsPanel()},
               {"Events", makeEventsPanel(m_link)}});
    addPanels(Qt::RightDockWidgetArea, 46, {{"Settings", makeSettingsPanel(m_link)}});
    addPanels(Qt::RightDockWidgetArea, 26,
              {{"Streams", makeStreamsPanel(m_link, [this](const QString& stream) { m_maps->addView(stream); })},
               {"Devices", makeDevicesPanel(m_link)}});
    addPanels(Qt::TopDockWidgetArea, 0, {{"Loops", makeLoopsPanel(m_link)}});
}

void MainWindow::makeTop() {
    m_menus = std::make_unique<Menus>(*this, m_link, m_alarms, [this](const QString& path) { replay(path); });
    auto* top = new QWidget;
    QBoxLayout* column = columnIn(top);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addWidget(m_menus->bar());
    column->addWidget(new Toolbar{m_link, m_menus->toolbarActions()});
    column->addWidget(new AlarmBar{m_alarms});
    setMenuWidget(top);
}

void MainWindow::replay(const QString& path) {
    m_opening.start([this, path] {
        try {
            deliver(this, [this, path, playback = std::make_shared<Playback>(path.toStdString())] {
                auto* window = new ReplayWindow{playback, path, m_alarms, m_menus->toolbarActions().openAll};
                window->setParent(this, Qt::Window);
                window->show();
            });
        } catch (const std::exception& error) {
            deliver(this, [this, why = qt(describe(error))] { m_alarms.hear({.refusal = why}); });
        }
    });
}

void MainWindow::follow() {
    const EngineStatus& status = m_link.status();
    const LoopSummary& loop = m_link.selected();
    const std::size_t faults = m_alarms.faults();
    setWindowTitle((faults == 0   ? ""
                    : faults == 1 ? "✖ ALARM – "
                                  : QString{"✖ %1 ALARMS – "}.arg(faults)) +
                   (status.demo           ? "kiloloop: demo"
                    : m_link.ownsEngine() ? "kiloloop"
                                          : "kiloloop: attached"));
    QStringList parts;
    if (status.simulator && status.simulator->strehl)
        parts << QString::asprintf("Simulated Strehl ratio %.2f", *status.simulator->strehl);
    if (status.simulator) parts << QString::asprintf("residual %.3g rms", status.simulator->residualRms);
    if (loop.recording && loop.recordingNow()) parts << "Recording to " + qt(loop.recording->folder);
    parts << (status.demo ? "The demo's own streams (File ▸ End the demo shows this machine's)"
                          : "Streams in " + qt(status.streamDir));
    m_summary->setText((parts << QString{"%1 redraws/s"}.arg(m_redrawsPerSecond)).join("   │   "));
}

void MainWindow::closeEvent(QCloseEvent* event) {
    const std::vector<LoopSummary>& loops = m_link.loops();
    const auto alive = std::ranges::count_if(loops, &LoopSummary::active);
    const QString losses = whatEndsWith(loops);
    const bool matters =
        m_link.status().demo ? std::ranges::any_of(loops, &LoopSummary::recordingNow) : alive != 0 || !losses.isEmpty();
    if (m_closingConfirmed || !m_link.ownsEngine() || !matters) return event->accept();
    event->ignore();
    confirm(this, QString{"Quitting stops every loop (%1 running).\n\n%2"}.arg(alive).arg(losses).trimmed(),
            "Stop and quit", [this] {
                m_closingConfirmed = true;
                close();
            });
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(!droppedFile(*event).isEmpty());
}

void MainWindow::dropEvent(QDropEvent* event) {
    const QString file = droppedFile(*event);
    file.endsWith(".toml", Qt::CaseInsensitive) ? m_menus->openFile(file) : replay(file);
}

std::vector<Path> MainWindow::screenshotsIn(const Path& folder) {
    std::vector<Path> files;
    for (const QString& name : kBottomPanels) files.push_back(screenshotOf(name, folder));
    return files;
}

void MainWindow::saveScreenshots(const Path& folder, Overwrite overwrite) {
    for (const QString& name : kBottomPanels) {
        bringUp(name);
        if (name == "Events") bringUp("Devices");
        if (name != kBottomPanels[0]) letEventsPass(700ms);
        savePicture(*this, screenshotOf(name, folder), overwrite);
    }
}

} // namespace kiloloop::ui
