#include "ui/main_window.h"

#include "ui/panels/maps_panel.h"
#include "ui/panels/panels.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/notice.h"

#include <QApplication>
#include <QCloseEvent>
#include <QDockWidget>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStatusBar>
#include <QTabWidget>

namespace kiloloop::ui {
namespace {

const QStringList kBottomPanels{"Timing", "Modes", "Calibrate", "Jobs", "Events"};

Path screenshotOf(const QString& panel, const Path& folder) {
    return folder / (panel.toLower().toStdString() + ".png");
}

/// Asks for a share of the window. Tabbed docks can be given a size in no other way.
class ProportionedPanel : public QWidget {
public:
    ProportionedPanel(const QWidget& window, QWidget* panel, int percentOfHeight)
        : m_window(window), m_percent(percentOfHeight) {
        setLayout(rowOf({panel}));
    }

    QSize sizeHint() const override { return {m_window.width() * 27 / 100, m_window.height() * m_percent / 100}; }
    bool hasHeightForWidth() const override { return false; }

private:
    const QWidget& m_window;
    int m_percent;
};

QString droppedFile(const QDropEvent& event) {
    const QList<QUrl> urls = event.mimeData()->urls();
    return urls.size() == 1 && urls[0].toLocalFile().endsWith(".toml", Qt::CaseInsensitive) ? urls[0].toLocalFile()
                                                                                            : QString{};
}

void letEventsPass(Duration time) {
    QEventLoop loop;
    QTimer::singleShot(std::chrono::duration_cast<std::chrono::milliseconds>(time), &loop, &QEventLoop::quit);
    loop.exec();
}

} // namespace

MainWindow::MainWindow(Session& session, QSize size) : m_link(session), m_remembersLayout(!size.isValid()) {
    setAcceptDrops(true);
    m_summary = named("summary", new QLabel);
    m_summary->setTextFormat(Qt::PlainText);
    m_summary->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    statusBar()->addWidget(m_summary, 1);
    makePanels();
    m_menus =
        std::make_unique<Menus>(*this, m_link, *m_notice, m_docksInOrder, [this] { restoreState(m_defaultLayout); });
    resize(size.isValid() ? size : screen()->availableSize().boundedTo({1600, 950}));
    if (m_remembersLayout) restoreGeometry(QSettings{}.value("geometry").toByteArray());
    placePanels();
    m_defaultLayout = saveState();
    if (m_remembersLayout) restoreState(QSettings{}.value("layout").toByteArray());
    connect(&m_link, &EngineLink::statusChanged, this, &MainWindow::follow);
    connect(&m_second, &QTimer::timeout, this, [this] { m_redrawsPerSecond = m_maps->takeRedraws(); });
    m_second.setTimerType(Qt::PreciseTimer);
    m_second.start(1s);
    follow();
}

MainWindow::~MainWindow() {
    if (m_remembersLayout) {
        QSettings{}.setValue("geometry", saveGeometry());
        QSettings{}.setValue("layout", saveState());
    }
    // The dialogs and panels use the link, which is destroyed before Qt would delete them.
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    qDeleteAll(m_docks);
    delete takeCentralWidget();
}

void MainWindow::makePanels() {
    m_maps = new MapsPanel{m_link};
    m_notice = new Notice;
    auto* centre = named("Maps", new QWidget);
    QBoxLayout* column = columnIn(centre);
    column->setContentsMargins({});
    column->addWidget(m_notice);
    column->addWidget(m_maps, 1);
    m_notice->setMargin(4);
    setCentralWidget(centre);

    auto* jobs = new QTabWidget;
    jobs->setDocumentMode(true);
    jobs->addTab(named("Bench", makeBenchPage()), "Bench");
    jobs->addTab(named("Axpy", makeAxpyPage()), "Axpy");
    jobs->addTab(named("Tracks", makeTracksPage()), "Tracks");
    for (const auto& [name, panel] : std::initializer_list<std::pair<QString, QWidget*>>{
             {"Loops", makeLoopsPanel(m_link)},
             {"Settings", makeSettingsPanel(m_link)},
             {"Streams", makeStreamsPanel(m_link, [this](const QString& stream) { m_maps->addView(stream); })},
             {"Devices", makeDevicesPanel(m_link)},
             {"Timing", makeTimingPanel(m_link)},
             {"Modes", makeModesPanel(m_link)},
             {"Calibrate", makeCalibrationPanel(m_link)},
             {"Jobs", jobs},
             {"Events", makeEventsPanel(m_link)}}) {

        QDockWidget* dock = m_docks[name] = named(name, new QDockWidget{name, this});
        m_docksInOrder << dock;
        const int percent = name == "Loops" ? 11 : kBottomPanels.contains(name) ? 29 : name == "Settings" ? 46 : 32;
        dock->setWidget(new ProportionedPanel{*this, panel, percent});
        // A dock behind another is moved out of sight rather than hidden, and its plots would go on being drawn.
        connect(dock, &QDockWidget::visibilityChanged, panel, &QWidget::setVisible);
    }
}

void MainWindow::placePanels() {
    setCorner(Qt::TopRightCorner, Qt::RightDockWidgetArea);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
    const auto place = [this](Qt::DockWidgetArea area, const QStringList& names) {
        for (const QString& name : names) {
            addDockWidget(area, m_docks[name]);
            if (name != names[0]) tabifyDockWidget(m_docks[names[0]], m_docks[name]);
        }
        m_docks[names[0]]->raise();
    };
    place(Qt::TopDockWidgetArea, {"Loops"});
    place(Qt::RightDockWidgetArea, {"Settings"});
    place(Qt::RightDockWidgetArea, {"Streams", "Devices"});
    place(Qt::BottomDockWidgetArea, kBottomPanels);
}

void MainWindow::follow() {
    const EngineStatus& status = m_link.status();
    const LoopSummary& loop = m_link.selected();

    m_docks["Settings"]->setWindowTitle(m_link.hasLoops() ? "Settings: " + m_link.selectedName().replace('&', "&&")
                                                          : "Settings");
    setWindowTitle(status.demo ? "kiloloop: demo" : m_link.ownsEngine() ? "kiloloop" : "kiloloop: attached");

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
    const auto alive = std::ranges::count_if(m_link.loops(), &LoopSummary::active);
    if (m_closingConfirmed || !m_link.ownsEngine() || m_link.status().demo || alive == 0) return event->accept();
    event->ignore();
    confirm(this,
            QString{"Closing the console stops its running loops (%1), and mirrors stay where they are."}.arg(alive),
            "Stop and close", [this] {
                m_closingConfirmed = true;
                close();
            });
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    event->setAccepted(!droppedFile(*event).isEmpty());
}

void MainWindow::dropEvent(QDropEvent* event) {
    m_menus->openFile(droppedFile(*event));
}

std::vector<Path> MainWindow::screenshotsIn(const Path& folder) {
    std::vector<Path> files;
    for (const QString& name : kBottomPanels) files.push_back(screenshotOf(name, folder));
    return files;
}

void MainWindow::saveScreenshots(const Path& folder, Overwrite overwrite) {
    for (const QString& name : kBottomPanels) {
        m_docks[name]->raise();
        if (name == "Events") m_docks["Devices"]->raise();
        if (name != kBottomPanels[0]) letEventsPass(700ms);
        savePicture(*this, screenshotOf(name, folder), overwrite);
    }
}

} // namespace kiloloop::ui
