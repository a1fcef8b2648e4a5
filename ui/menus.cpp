#include "ui/menus.h"

#include "ui/panels/panels.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/helpers.h"
#include "ui/widgets/input_guard.h"
#include "ui/widgets/notice.h"

#include <QToolButton>

#include <QDockWidget>
#include <QMenuBar>
#include <QSettings>
#include <QTabWidget>
#include <QToolBar>

namespace kiloloop::ui {
namespace {

constexpr int kRecentFiles = 8;
constexpr const char* kTomlFilter = "Configurations (*.toml)";

bool always(const LoopSummary& /*loop*/) {
    return true;
}

} // namespace

Menus::Menus(QMainWindow& window, EngineLink& link, Notice& notice, const QList<QDockWidget*>& docks,
             const std::function<void()>& resetLayout)
    : m_window(window), m_link(link), m_notice(notice) {
    makeFileMenu();
    makeLoopMenu();
    makeOtherMenus(docks, resetLayout);
    connect(&link, &EngineLink::statusChanged, this, &Menus::follow);
    follow();
}

void Menus::follow() {
    const LoopSummary& loop = m_link.selected();
    for (const auto& [action, when] : m_conditions) action->setEnabled(m_link.live() && when(loop));
    m_record->setChecked(loop.recordingNow());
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
    m_notice.tell({});
    m_link.send(command, fields, this, [this](const EngineLink::Answer& answer) {
        if (!answer.complaint().isEmpty()) m_notice.complain(answer.complaint());
    });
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
    QMenu* menu = m_window.menuBar()->addMenu("&File");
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
    addCommand(
        menu, "&End the demo", {}, "Remove its loops, and show this machine's streams", [this] { send("end-demo"); },
        [this](const LoopSummary&) { return m_link.status().demo; });
    addCommand(menu, "&Quit", Qt::CTRL | Qt::Key_Q, "Close the console", [this] { m_window.close(); });
}

void Menus::makeLoopMenu() {
    QMenu* menu = m_window.menuBar()->addMenu("&Loop");
    QToolBar* bar = named("toolbar", m_window.addToolBar("Loop"));
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false); // Open must stay in reach.
    const auto inBar = [&](QAction* action, const QString& label) {
        action->setIconText(label);
        bar->addAction(action);
        return action;
    };
    const auto separate = [&] { bar->addAction(menu->addSeparator()); };
    const auto sending = [this](const char* command) { return [=, this] { send(command); }; };
    const auto exists = [](const LoopSummary& loop) { return !loop.name.empty(); };

    inBar(addCommand(
              menu, "&New loop…", QKeySequence::New, "Add a loop", [this] { showNewLoopDialog(m_link, &m_window); },
              always),
          "+ New loop");
    addCommand(
        menu, "Re&move", {}, "Stop the selected loop and forget it",
        [this] {
            confirm(
                &m_window,
                QString{"Remove loop \"%1\"? Settings that have not been saved are lost."}.arg(m_link.selectedName()),
                "Remove", [this, name = m_link.selected().name] { send("remove", {{"loop", name}}); });
        },
        exists);
    separate();
    inBar(addCommand(menu, "&Start", Qt::Key_F5, "Start the selected loop", sending("start"),
                     [](const LoopSummary& loop) { return !loop.name.empty() && !loop.active(); }),
          "▶ Start");
    inBar(addCommand(menu, "S&top", Qt::Key_F6, "Stop the selected loop", sending("stop"), &LoopSummary::active),
          "■ Stop");
    addCommand(menu, "Start all", Qt::SHIFT | Qt::Key_F5, "Start every loop", [this] { sendToEach("start"); }, exists);
    addCommand(menu, "Stop all", Qt::SHIFT | Qt::Key_F6, "Stop every loop", [this] { sendToEach("stop"); }, exists);
    separate();
    inBar(addCommand(menu, "&Close loop", Qt::Key_F9, "Let the selected loop drive its mirror", sending("close"),
                     [](const LoopSummary& loop) { return loop.running() && loop.control && !loop.closed(); }),
          "Close loop");
    QAction* open =
        inBar(addCommand(menu, "&Open every loop", Qt::Key_F12, "Hold every mirror where it is, and end any poking",
                         [this] {
                             send("open", {{"loop", nullptr}});
                             emit m_link.openingEveryLoop();
                         }),
              "OPEN LOOP");
    new InputGuard{*named("openLoop", static_cast<QAbstractButton*>(bar->widgetForAction(open)))};
    addCommand(menu, "Open this loop", Qt::SHIFT | Qt::Key_F9, "Hold only the selected loop's mirror", sending("open"),
               [](const LoopSummary& loop) { return loop.closed(); });
    inBar(addCommand(menu, "&Zero", {}, "Send the selected loop's mirror to its offset", sending("zero"),
                     [](const LoopSummary& loop) { return loop.control.has_value(); }),
          "Zero");
    separate();
    m_record = inBar(addCommand(
                         menu, "&Record", Qt::CTRL | Qt::Key_R, "Record the selected loop's telemetry, or stop that",
                         [this] {
                             if (!m_record->isChecked()) return send("record", {{"folder", "off"}});
                             pickPath(&m_window, Pick::Folder, "Record to", {},
                                      [this, name = m_link.selected().name](const Path& folder) {
                                          send("record", {{"loop", name}, {"folder", folder.string()}});
                                      });
                         },
                         exists),
                     "● Record");
    m_record->setCheckable(true);
}

void Menus::makeOtherMenus(const QList<QDockWidget*>& docks, const std::function<void()>& resetLayout) {
    const auto dockOf = [docks](const QString& panel) {
        return *std::ranges::find(docks, panel, &QObject::objectName);
    };
    const auto bringUp = [dockOf](const QString& panel) {
        dockOf(panel)->show();
        dockOf(panel)->raise();
    };
    QMenu* view = m_window.menuBar()->addMenu("&View");
    int digit = 0;
    for (const QDockWidget* dock : docks) {
        const QString panel = dock->objectName();
        addCommand(view, panel, QKeySequence{QString{"Ctrl+%1"}.arg(++digit)}, "Show this panel",
                   [=] { bringUp(panel); });
    }
    view->addSeparator();
    addCommand(view, "&Reset the layout", {}, "Put every panel back in its place", resetLayout);

    QMenu* tools = m_window.menuBar()->addMenu("&Tools");
    addCommand(tools, "&Calibrate a mirror", {}, "Dark, reference, response and inverse",
               [=] { bringUp("Calibrate"); });
    addCommand(tools, "&Doctor", {}, "What on this host will cost latency", [=] { bringUp("Devices"); });
    auto* jobs = dockOf("Jobs")->findChild<QTabWidget*>();
    for (int page = 0; page < jobs->count(); ++page) {
        addCommand(tools, jobs->tabText(page), {}, "Show this job", [=] {
            bringUp("Jobs");
            jobs->setCurrentIndex(page);
        });
    }

    QMenu* help = m_window.menuBar()->addMenu("&Help");
    addCommand(help, "&Shortcuts", QKeySequence::HelpContents, "List the keys", [this] {
        QString text;
        for (const QAction* action : m_window.findChildren<QAction*>()) {
            if (!action->shortcut().isEmpty() && !action->objectName().isEmpty())
                text += action->shortcut().toString() + '\t' + action->objectName() + '\n';
        }
        showMessage(&m_window, text, QMessageBox::Close);
    });
    addCommand(help, "&About", {}, "The version and the licence", [this] {
        showMessage(&m_window,
                    "kiloloop " KILOLOOP_VERSION "\nReal-time matrix loops on GPUs.\n\nThe source is under the MIT "
                    "licence; this program links QCustomPlot, and so is under GPL-3.",
                    QMessageBox::Close);
    });
}

} // namespace kiloloop::ui
