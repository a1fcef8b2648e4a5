#include "operator.h"
#include "service/doctor.h"

#include <QMenu>
#include <QMenuBar>
#include <QMessageBox>

namespace kiloloop::test {

/// That the emergency open always works, and that faults are seen.
class AlarmsTest : public QObject {
    Q_OBJECT

    static void closeLoop(Site& site, Operator& user) {
        site.ask("close");
        user.seeText("toolbar/state", "CLOSED");
    }
    static void seeOpen(Site& site) {
        Operator::see([&] { return site.status()["closed"] == false; }, "the loop to open");
    }
    static qsizetype alarmsOf(Operator& user) {
        return user.find<QWidget>("alarms")->findChildren<QFrame*>("fault").size();
    }

private slots:
    void qtsOwnMessagesDoNotBlockTheEmergencyOpen() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        closeLoop(site, user);
        user.press("Open configuration");
        auto* name = user.find<QLineEdit>("fileNameEdit");
        name->setText("/no/such/file.toml");
        QTest::keyClick(name, Qt::Key_Return);
        const auto* message = user.window.findChild<QMessageBox*>();
        QVERIFY(message != nullptr && message->isVisible() && message->text().contains("file.toml"));
        QVERIFY(QApplication::activeModalWidget() == nullptr);
        QTest::keyClick(message->windowHandle(), Qt::Key_F12);
        seeOpen(site);

        closeLoop(site, user);
        const auto* button = user.find<QWidget>("toolbar/openAll");
        QTest::mouseClick(user.window.windowHandle(), Qt::LeftButton, {},
                          button->mapTo(&user.window, button->rect().center()));
        seeOpen(site);
    }

    void neitherDoesAMenu() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        const auto* button = user.find<QWidget>("toolbar/openAll");
        auto* bar = user.window.findChild<QMenuBar*>();
        for (QAction* title : bar->actions()) {
            for (const bool byKey : {false, true}) {
                closeLoop(site, user);
                bar->setActiveAction(title);
                QMenu* menu = title->menu();
                QVERIFY(menu->isVisible());
                QVERIFY(!menu->geometry().intersects({button->mapToGlobal(QPoint{}), button->size()}));
                const QPoint place = menu->mapFromGlobal(button->mapToGlobal(button->rect().center()));
                byKey ? QTest::keyClick(menu, Qt::Key_F12) : QTest::mousePress(menu, Qt::LeftButton, {}, place);
                seeOpen(site);
                QTest::mouseRelease(&user.window, Qt::LeftButton);
            }
        }
    }

    void aRecordingGoesToAFolderThatIsNew() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        user.press("Record");
        user.pick(site.file("new/night"));
        user.seeText("toolbar/activity", "Recording main");
        QVERIFY(std::filesystem::is_directory(site.file("new/night")));
    }

    void aLoopThatOpensItselfRaisesAnAlarmAndADeliberateOpenNone() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        closeLoop(site, user);
        user.press("Open every loop");
        user.seeText("toolbar/state", "○ OPEN");
        user.seeInTable("events", "Opened the loop");
        QVERIFY(!user.window.windowTitle().contains("ALARM"));

        closeLoop(site, user);
        while (site.status()["closed"] == true) site.step(Values{NAN, NAN});
        user.seeNotice("alarms", "main: Opened the loop");
        user.seeText("toolbar/state", "OPENED ITSELF");
        auto* loops = user.find<QTableView>("loops");
        const QImage cell = loops->viewport()->grab(loops->visualRect(loops->model()->index(0, 1))).toImage();
        int red = 0;
        for (int i = 0; i < cell.width() * cell.height(); ++i)
            red += qRed(cell.pixel(i % cell.width(), i / cell.width())) >
                           qGreen(cell.pixel(i % cell.width(), i / cell.width())) + 50
                       ? 1
                       : 0;
        QVERIFY(red > 20);

        closeLoop(site, user);
        user.press("Record");
        user.pick("/proc/no/room");
        user.seeNotice("alarms", "/proc/no");
        user.seeNotice("alarms", "main: Opened the loop");
        VERIFY_CONTAINS(user.window.windowTitle(), "ALARM");
        user.click("alarms/fault/OK");
        Operator::see([&] { return !user.window.windowTitle().contains("ALARM"); }, "the alarm to go");
        user.seeNotice("alarms", "/proc/no");
    }

    void aSilentCameraAndAFailedRecordingEachRaiseOne() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        site.ask("record", {{"folder", "night"}});
        std::filesystem::rename(site.file("night"), site.file("moved"));
        site.writeText("night", "No folder.");
        const auto alarmed = [&] {
            site.step(Values{1, 2});
            return alarmsOf(user) == 1;
        };
        Operator::see(alarmed, "the recording to fail");
        user.seeNotice("alarms", "Stopped recording");
        user.seeNotice("alarms", "main: Stream \"in\" has fallen silent");
        site.step(Values{1, 2});
        user.seeText("toolbar/state", "OPEN");
        QCOMPARE(alarmsOf(user), 2);
    }

    void anEngineThatDiesAndReturnsLeavesItsEventsAndNoLiveFigures() {
        Site site;
        site.launch("[simulator]\n[[loop]]\nname = 'first'\nkind = 'slopes'\ninput = 'sensor'\noutput = 's'\ngrid = "
                    "[10, 10]\npitch = 8");
        const std::unique_ptr<Session> session = attachedSession("default");
        Operator user{*session};
        user.seeText("summary", "Strehl");
        site.process().kill();
        site.process().waitForFinished();
        user.seeNotice("alarms", "The engine has gone");
        user.seeText("toolbar/state", "UNKNOWN");
        QVERIFY(!user.find<QLabel>("summary")->text().contains("Strehl"));
        QCOMPARE(user.find<QTableView>("loops")->model()->index(0, 2).data().toString(), "");

        furnish(site);
        site.launch(kControl);
        user.seeNotice("alarms", "restarted");
        user.seeNotice("alarms", "The engine has gone");
        for (const char* source : {"first", "main"}) user.seeInTable("events", source);
        QVERIFY(user.window.close());
        QCOMPARE(site.status()["state"], "running");
    }

    void eventsAreListedByWhenTheyLastHappened() {
        Site site;
        site.start("");
        Operator user{site.session()};
        for (const char* source : {"a", "b", "a"}) {
            QTest::qWait(2);
            site.engine().events().add(Severity::Warning, source, "Late.");
        }
        user.seeInTable("events", "Late.");
        const QAbstractItemModel* model = user.find<QTableView>("events")->model();
        Operator::see([&] { return model->index(0, 3).data() == "2"; }, "the repeat to come first");
        QCOMPARE(model->index(1, 2).data(), "b");
    }

    void aSmallScreenShowsTheSelectedLoopItsReasonAndTheStatusBar() {
        Site site;
        furnish(site);
        std::string loops;
        for (int i = 0; i < 9; ++i)
            loops +=
                "[[loop]]\nkind = 'extract'\ninput = 'in'\nmatrix = 'a.fits'\noutput = 'o" + std::to_string(i) + "'\n";
        site.start(loops + kControl);
        Operator user{site.session(), {960, 500}};
        user.seeText("toolbar/state", "main");
        const auto* table = user.find<QTableView>("loops");
        const QModelIndex reason = table->model()->index(9, table->model()->columnCount() - 1);
        Operator::see([&] { return table->viewport()->rect().contains(table->visualRect(reason)); }, "the reason");
        QVERIFY(table->visualRect(reason).width() >= 200);
        QCOMPARE(user.window.size(), QSize(960, 500));
    }

    void quitAndRemoveSayWhatWouldBeLost() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        site.set({{"gain", 0.1}});
        site.ask("record", {{"folder", "night"}});
        closeLoop(site, user);
        const auto question = [&](const char* command) {
            user.window.findChild<QAction*>(command)->trigger();
            const std::unique_ptr<QMessageBox> box{user.window.findChild<QMessageBox*>()};
            return box ? box->text() : QString{};
        };
        for (const char* command : {"Quit", "Remove"}) {
            for (const char* loss : {"is closed", "recording", "unsaved"}) VERIFY_CONTAINS(question(command), loss);
        }
        site.ask("save", {{"file", "saved.toml"}});
        Operator::see([&] { return !question("Quit").contains("unsaved"); }, "the save to count");
    }

    void doctorDoesNotBlameTheEnvironmentForTheDemosFolder() {
        const Site site;
        const TemporaryStreamFolder demo;
        for (const Finding& finding : examineHost(demo.folder())) QVERIFY(!qt(finding.text).contains("MILK_SHM_DIR"));
    }
};

[[maybe_unused]] const bool kAlarms = registerSuite<AlarmsTest>("alarms");

} // namespace kiloloop::test

#include "alarms_test.moc"
