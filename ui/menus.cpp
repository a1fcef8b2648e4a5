#include "ui/menus.h"

#include "ui/dock_window.h"
#include "ui/models/loop_facts.h"
#include "ui/panels/panels.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/input_guard.h"

#include <QSettings>
#include <QTabWidget>

namespace kiloloop::ui {
namespace {

constexpr int kRecentFiles = 8;
constexpr const char* kTomlFilter = "Configurations (*.toml)";

bool always(const LoopSummary& /*loop*/) {
    return true;
}

} // namespace

Menus::Menus(DockWindow& window, EngineLink& link, Alarms& alarms, std::function<void(const QString&)> replay)
    : m_window(window), m_link(link), m_alarms(alarms), m_replay(std::move(replay)) {
    makeFileMenu();
    makeLoopMenu();
    makeOtherMenus();
    connect(&link, &EngineLink::statusChanged, this, &Menus::follow);
    follow();
}

void Menus::follow() {
    const LoopSummary& loop = m_link.selected();
    for (const auto& [action, when] : m_conditions) action->setEnabled(m_link.live() && when(loop));
    m_toolbar.record->setIconText(loop.recordingNow() ? "End recording" : "Record…");
}

QAction* Menus::addCommand(QMenu* menu, const QString& text, const QKeySequence& keys, const QString& tip,
                           const std::function<void()>& act, const std::function<bool(const LoopSummary&)>& when) {
    QAction* action = menu->addAction(text, this, act);
    action->setObjectName(QString{text}.remove('&').remove("…"));
    action->setShortcut(keys);
    action->setToolTip(keys.isEmpty() ? tip : QString{"%1 (%2)"}.arg(tip, keys.toString(QKeySequence::NativeText)));
    menu->setToolTipsVisible(true);
    if (when) m_conditions.emplace_back(action, when);
    return action;
}

void Menus::send(const std::string& command, const Json& fields) {
    m_link.send(command, fields, this, std::bind_front(&Alarms::hear, &m_alarms));
}

void Menus::sendToEach(const std::string& command) {
    for (const LoopSummary& loop : m_link.loops()) send(command, {{"loop", loop.name}});
}

void Menus::remember(const QString& file) {
    QStringList recent = QSettings{}.value("recent").toStringList();
    recent.removeAll(file);
    QSettings{}.setValue("recent", (QStringList{file} + recent).mid(0, kRecentFiles));
}

void Menus::openFile(const QString& file) {
    remember(file);
    send("load", {{"file", file.toStdString()}});
}

void Menus::makeFileMenu() {
    QMenu* menu = m_bar->addMenu("&File");
    addCommand(
        menu, "&Open configuration…", QKeySequence::Open, "Start its loops, beside those that run",
        [this] {
            pickPath(&m_window, Pick::File, "Open a configuration", kTomlFilter,
                     [this](const Path& file) { openFile(qt(file.string())); });
        },
        always);
    QMenu* recent = named("recent", menu->addMenu("Open &recent"));
    connect(menu, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString& file : QSettings{}.value("recent").toStringList())
            recent->addAction(QString{file}.replace('&', "&&"), this, [this, file] { openFile(file); });
        recent->setEnabled(!recent->isEmpty());
    });
    const auto save = [this](const Path& file) {
        remember(qt(file.string()));
        send("save", {{"file", file.string()}, {"force", true}});
    };
    addCommand(
        menu, "&Save configuration…", QKeySequence::Save, "Every loop as it runs now, with copies of its images",
        [=, this] { pickPath(&m_window, Pick::NewFile, "Save the configuration", kTomlFilter, save); }, always);
    menu->addSeparator();
    const auto replay = [this](const Path& path) { m_replay(qt(path.string())); };
    addCommand(menu, "Open a re&cording…", Qt::CTRL | Qt::SHIFT | Qt::Key_O, "Replay a folder, in a window of its own",
               [=, this] { pickPath(&m_window, Pick::Folder, "Open a recording", {}, replay); });
    addCommand(menu, "Open a &FITS file…", {}, "Look at an image or step through a cube, in a window of its own",
               [=, this] { pickPath(&m_window, Pick::File, "Open a FITS file", kImageFilter, replay); });
    menu->addSeparator();
    addCommand(
        menu, "&End the demo", {}, "Remove its loops, and show this machine's streams", [this] { send("end-demo"); },
        [this](const LoopSummary&) { return m_link.status().demo; });
    addCommand(menu, "&Quit", Qt::CTRL | Qt::Key_Q, "Close the console", [this] { m_window.close(); });
}

void Menus::confirmRemoval() {
    const LoopSummary& loop = m_link.selected();
    confirm(&m_window, QString{"Remove loop \"%1\"?\n\n%2"}.arg(qt(loop.name), whatEndsWith({&loop, 1})).trimmed(),
            "Remove loop", [this, name = loop.name] { send("remove", {{"loop", name}}); });
}

void Menus::startOrStopRecording() {
    if (m_link.selected().recordingNow()) return send("record", {{"folder", "off"}});
    pickPath(&m_window, Pick::Folder, "Record to", {}, [this, name = m_link.selected().name](const Path& folder) {
        send("record", {{"loop", name}, {"folder", folder.string()}});
    });
}

void Menus::makeLoopMenu() {
    QMenu* menu = m_bar->addMenu("&Loop");
    const auto sending = [this](const char* command) { return [=, this] { send(command); }; };
    const auto exists = [](const LoopSummary& loop) { return !loop.name.empty(); };

    m_toolbar.newLoop = addCommand(
        menu, "&New loop…", QKeySequence::New, "Add a loop", [this] { showNewLoopDialog(m_link, &m_window); }, always);
    m_toolbar.newLoop->setIconText("New loop…");
    addCommand(menu, "Re&move", {}, "Stop the selected loop and forget it", [this] { confirmRemoval(); }, exists);
    menu->addSeparator();
    m_toolbar.start = addCommand(menu, "&Start", Qt::Key_F5, "Start the selected loop", sending("start"),
                                 [](const LoopSummary& loop) { return !loop.name.empty() && !loop.active(); });
    m_toolbar.stop =
        addCommand(menu, "S&top", Qt::Key_F6, "Stop the selected loop", sending("stop"), &LoopSummary::active);
    addCommand(menu, "Start all", Qt::SHIFT | Qt::Key_F5, "Start every loop", [this] { sendToEach("start"); }, exists);
    addCommand(menu, "Stop all", Qt::SHIFT | Qt::Key_F6, "Stop every loop", [this] { sendToEach("stop"); }, exists);
    menu->addSeparator();
    m_toolbar.close =
        addCommand(menu, "&Close loop", Qt::Key_F9, "Let the selected loop drive its mirror", sending("close"),
                   [](const LoopSummary& loop) { return loop.running() && loop.control && !loop.closed(); });
    m_toolbar.openAll = addCommand(menu, "&Open every loop", InputGuard::kEmergencyKey,
                                   "Hold every mirror where it is, and end any poking or disturbance",
                                   [this] { m_link.openEveryLoop(this, std::bind_front(&Alarms::hear, &m_alarms)); });
    m_toolbar.openAll->setIconText("Open all (F12)");
    addCommand(menu, "Open this loop", Qt::SHIFT | Qt::Key_F9, "Hold only the selected loop's mirror", sending("open"),
               &LoopSummary::closed);
    m_toolbar.zero = addCommand(menu, "&Zero", {}, "Send the selected loop's mirror to its offset", sending("zero"),
                                [](const LoopSummary& loop) { return loop.control.has_value(); });
    menu->addSeparator();
    m_toolbar.record = addCommand(
        menu, "&Record", Qt::CTRL | Qt::Key_R, "Record the selected loop's telemetry, or end that",
        [this] { startOrStopRecording(); }, exists);
}

void Menus::makeOtherMenus() {
    QMenu* view = m_bar->addMenu("&View");
    for (int place = 0; const QString& panel : m_window.panels()) {
        const QKeySequence keys = ++place <= 10 ? QKeySequence{QString{"Ctrl+%1"}.arg(place % 10)} : QKeySequence{};
        addCommand(view, panel, keys, "Show this panel", [=, this] { m_window.bringUp(panel); });
    }
    view->addSeparator();
    QAction* unlock = addCommand(view, "&Move the panels", {}, "Give each panel a title bar, to drag it by", [] {});
    unlock->setCheckable(true);
    connect(unlock, &QAction::toggled, &m_window, &DockWindow::setMovable);
    addCommand(view, "&Reset the layout", {}, "Put every panel back in its place", [this] { m_window.resetLayout(); });

    QMenu* tools = m_bar->addMenu("&Tools");
    addCommand(tools, "&Calibrate a mirror", {}, "Dark, reference, response and inverse",
               [this] { m_window.bringUp("Calibrate"); });
    addCommand(tools, "&Doctor", {}, "What on this host will cost latency", [this] { m_window.bringUp("Devices"); });
    auto* jobs = m_window.findChild<QTabWidget*>("jobs");
    for (int page = 0; page < jobs->count(); ++page) {
        addCommand(tools, jobs->tabText(page), {}, "Show this job", [=, this] {
            m_window.bringUp("Jobs");
            jobs->setCurrentIndex(page);
        });
    }

    QMenu* help = m_bar->addMenu("&Help");
    addCommand(help, "&Shortcuts", QKeySequence::HelpContents, "List the keys", [this] {
        QString text;
        for (const QAction* action : m_window.findChildren<QAction*>()) {
            if (!action->shortcut().isEmpty() && !action->objectName().isEmpty())
                text += action->objectName() + ":  " + action->shortcut().toString() + '\n';
        }
        showMessage(&m_window, text, QMessageBox::Close);
    });
    addCommand(help, "&About", {}, "The version and the licence", [this] {
        showMessage(&m_window,
                    "kiloloop " KILOLOOP_VERSION
                    "\nA real-time controller for adaptive optics.\n\nThe source is under the MIT "
                    "licence; this program links QCustomPlot, and so is under GPL-3.",
                    QMessageBox::Close);
    });
}

} // namespace kiloloop::ui
