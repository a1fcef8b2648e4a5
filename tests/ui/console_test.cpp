#include "operator.h"

#include <QSlider>

namespace kiloloop::test {

class ConsoleTest : public QObject {
    Q_OBJECT

private slots:
    void aLoopIsCreatedWatchedChangedSavedAndReopened_data() {
        QTest::addColumn<bool>("attached");
        QTest::newRow("local") << false;
        QTest::newRow("attached") << true;
    }
    void aLoopIsCreatedWatchedChangedSavedAndReopened() {
        QFETCH(const bool, attached);
        Site site;
        furnish(site);
        attached ? site.launch("") : site.start("");
        Operator user{site.session()};
        user.press("New loop");
        user.type("newLoop/name", "main");
        user.type("newLoop/input", "in");
        user.type("newLoop/output", "out");
        user.type("newLoop/matrix", qt(site.file("wide.fits").string()));
        user.seeNotice("newLoop", "is 3x2");
        user.type("newLoop/matrix", qt(site.file("a.fits").string()));
        user.click("newLoop/cpu");
        user.seeNotice("newLoop", "The shapes fit");
        user.click("newLoop/Create");
        user.seeInTable("loops", "running");
        site.step(Values{1, 2});
        user.seeInMap("outputMap", {1, 4});

        user.type("Settings/matrix", qt(site.file("wide.fits").string()) + '\r');
        user.seeNotice("Settings", "is 3x2");
        user.type("Settings/matrix", qt(site.file("b.fits").string()));
        user.click("Settings/Apply");
        user.seeInTable("events", "Set matrix");
        site.step(Values{1, 2});
        user.seeInMap("outputMap", {6, 4});

        user.press("Stop");
        user.seeInTable("loops", "stopped");
        user.press("Start");
        user.seeInTable("loops", "running");
        user.press("Stop all");
        user.press("Save configuration");
        user.pick(site.file("saved"));
        Operator::see([&] { return std::filesystem::exists(site.file("saved.toml")); }, "the file");
        user.seeInTable("loops", "stopped");
        site.set({{"alpha", 0}});
        user.press("Open configuration");
        user.pick(site.file("saved.toml"));
        user.seeInTable("loops", "running");
        site.step(Values{2, 1});
        user.seeInMap("outputMap", {3, 8});
    }

    void aDroppedFileOpensAndItsMirrorIsAlwaysInReach() {
        Site site;
        furnish(site);
        site.start("");
        Operator user{site.session()};
        user.drop(site.writeText("dm.toml", kControl));
        user.press("Close loop");
        user.seeInTable("loops", "closed");
        user.press("Modes");
        auto* block = user.find<QSlider>("block1");
        Operator::see([&] { return block->isEnabled() && block->value() == 100; }, "the gains");
        block->setValue(0);
        user.seeInTable("events", "Set modal_gains");
        QCOMPARE(site.step(Values{5, 5}), (Values{-1.5, 0}));

        QVERIFY(!user.window.close());
        user.click("toolbar/openAll"); // With the question still on the screen.
        user.seeInTable("loops", "the operator asked");
        user.click("Stop and quit");
        Operator::see([&] { return !user.window.isVisible(); }, "the window to close");
    }

    void neitherAGainNorAStopWaitsForALoadAndStopOutranksAnEarlierStart() {
        /// An engine for which loading a matrix takes until the test says so.
        struct SlowLoading : Session {
            explicit SlowLoading(Session& real) : engine(real) {}
            Json ask(const Json& request) override {
                if (fieldOf(request, "values").contains("matrix")) await([this] { return loaded.load(); }, "the test");
                return engine.ask(request);
            }
            bool ownsEngine() const override { return true; }
            Session& engine;
            std::atomic<bool> loaded{false};
        };
        Site site;
        furnish(site);
        site.start(kControl);
        SlowLoading session{site.session()};
        ui::EngineLink link{session};
        Operator::see([&] { return link.hasLoops(); }, "the loop");
        const auto send = [&](const char* command, const Json& fields = {}) { link.send(command, fields, &link, {}); };
        send("set", {{"values", {{"matrix", link.selected().setting("matrix")}}}});
        send("set", {{"values", {{"gain", 0.125}}}});
        send("stop");
        send("start");
        send("stop");
        Operator::see([&] { return link.selected().setting("gain") == 0.125 && !link.selected().active(); },
                      "the gain and the stop");
        session.loaded = true;
        bool done = false;
        link.send("reset", {}, &link, [&](const ui::EngineLink::Answer&) { done = true; });
        Operator::see([&] { return done; }, "the commands behind the load");
        QCOMPARE(site.engine().loop(link.selected().name)->status().state, LoopState::Stopped);
        send("stop");
        send("start");
        Operator::see([&] { return link.selected().running(); }, "a start after a stop");
    }

    void jobsRunAndCanBeCancelled() {
        Site site;
        site.start("");
        Operator user{site.session()};
        const auto run = [&](const QString& job) {
            user.window.findChild<QAction*>(job, Qt::FindChildrenRecursively)->trigger();
            user.click("Jobs/" + job + "/Run");
        };
        run("Axpy");
        user.seeNotice("Jobs", "0 elements wrong");
        run("Tracks");
        user.seeInTable("scores", "velo");
        run("Bench");
        user.click("Jobs/Bench/Cancel");
        user.seeNotice("Jobs", "Cancelled");
    }
};

[[maybe_unused]] const bool kConsole = registerSuite<ConsoleTest>("console");

} // namespace kiloloop::test

#include "console_test.moc"
