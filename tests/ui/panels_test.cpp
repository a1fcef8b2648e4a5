#include "operator.h"
#include "ui/trends/trend_plot.h"

namespace kiloloop::test {

/// The panels that follow a night: Trends, Modes, Mirror and Calibrate.
class PanelsTest : public QObject {
    Q_OBJECT

    static std::string example(const char* name) { return readFile(Path{"resources/examples"} / name, 9999); }
    static double strehlOf(Site& site) { return site.ask("status")["simulator"].toObject()["strehl"].toDouble(); }
    static void seeSharpStar(Site& site) {
        Operator::see([&] { return kSanitized ? strehlOf(site) > 0 : strehlOf(site) >= 0.85; }, "a sharp star");
    }
    static const QCPGraph* graphNamed(const QCustomPlot* plot, const QString& name) {
        for (int i = 0; i < plot->graphCount(); ++i) {
            if (plot->graph(i)->name() == name && plot->graph(i)->dataCount() != 0) return plot->graph(i);
        }
        return nullptr;
    }
    static const QCPGraph& seeGraph(Operator& user, const QString& plot, const QString& name) {
        Operator::see([&] { return graphNamed(user.find<QCustomPlot>(plot), name) != nullptr; },
                      "the line of " + name.toStdString());
        return *graphNamed(user.find<QCustomPlot>(plot), name);
    }
    static void followTheSteps(Operator& user) {
        user.click("Calibrate/Take dark");
        user.seeNotice("Calibrate", "Took the dark");
        user.click("Calibrate/Zero the mirror");
        user.click("Calibrate/Take reference");
        user.seeNotice("Calibrate", "Took the reference");
        user.click("Calibrate/steps/Calibrate");
        user.seeNotice("Calibrate", "Loaded");
        user.click("Calibrate/Close");
    }

    const QString m_home = QDir::currentPath();

private slots:
    void cleanup() { QDir::setCurrent(m_home); }

    void clicksAloneLeadFromADarkBenchToATunedNightAndItsReplay() {
        if (kSanitized) QSKIP("A sanitized loop cannot keep up with the simulator.");
        Site site;
        site.start(example("tutorial.toml"));
        site.ask("set", {{"loop", "simulator"}, {"values", QJsonObject{{"light", 0}}}});
        QDir::setCurrent(qt(site.file().string()));
        Operator user{site.session()};
        user.show("Calibrate");
        followTheSteps(user);
        QVERIFY(user.find<ui::MapCanvas>("darkPicture")->picture().high < 110);
        seeSharpStar(site);

        user.show("Modes");
        user.click("Modes/Predict");
        user.seeText("Modes/benefit", "Tuning leaves");
        QVERIFY(seeGraph(user, "Modes/rms", "open loop").dataMainValue(0) >
                3 * seeGraph(user, "Modes/rms", "residual").dataMainValue(0));
        for (const char* curve : {"estimated", "predicted"})
            QVERIFY(seeGraph(user, "Modes/rejection", curve).dataMainValue(0) < 0.3);
        Operator::see([&] { return user.find<ui::MapCanvas>("Modes/shape")->picture().frame != nullptr; },
                      "the mode's shape");

        user.click("toolbar/record");
        user.acceptFolder();
        user.seeText("toolbar/activity", "0:00:04");
        user.click("toolbar/openAll");
        user.seeText("toolbar/activity", "0:00:06");
        user.click("toolbar/record");
        Operator::see([&] { return !site.status("ao").contains("recording"); }, "the recording to end");

        user.find<QAction>("Open a recording")->trigger();
        user.acceptFolder();
        user.seeText("replay/instant", "closed");
        seeGraph(user, "replay/trends", "residual");
        user.show("Modes", user.find<QWidget>("replay"));
        QVERIFY(seeGraph(user, "replay/rms", "open loop").dataMainValue(0) >
                3 * seeGraph(user, "replay/rms", "residual").dataMainValue(0));
        user.click("replay/Play");
        user.seeText("replay/instant", "○ open");
        user.seeInMap("replay/outputMap", site.read("dm_loop"));
    }

    void theStepsMakeTheLoopThatIsMissing() {
        Site site;
        site.start(example("bench.toml"));
        QDir::setCurrent(qt(site.file().string()));
        Operator user{site.session()};
        user.show("Calibrate");
        user.click("Calibrate/Create the loop");
        user.seeText("toolbar/state", "mirror");
        followTheSteps(user);
        seeSharpStar(site);
    }

    void slopesNeedNoDarkAndOpeningEndsThePoking() {
        Site site;
        site.writeImage("plant.fits", {20, 4}, randomValues(80, 1));
        site.start("[simulator]\nresponse = 'plant.fits'\nrate_hz = 20\n[[loop]]\nname = 'main'\nkind = "
                   "'control'\ninput = 'sensor'\noutput = 'mirror'\nstroke = 2");
        QDir::setCurrent(qt(site.file().string()));
        Operator user{site.session()};
        user.show("Calibrate");
        user.click("Calibrate/steps/Calibrate");
        QVERIFY(!user.find<QWidget>("Calibrate/Take dark")->isVisible());
        Operator::see([&] { return site.count("mirror") > 0; }, "a poke");
        user.press("Open every loop");
        user.seeNotice("Calibrate", "Cancelled");
        QCOMPARE(site.read("mirror"), Values(4));
        QVERIFY(site.ask("status")["simulator"].toObject()["settings"].toObject()["turbulence"].toDouble() > 0);
    }

    void aSimulatedMirrorsStrokeIsNotOfferedForAnother() {
        Site site;
        site.start(example("bench.toml"));
        Operator user{site.session()};
        const auto* stroke = user.find<QLineEdit>("Calibrate/stroke");
        QCOMPARE(stroke->text(), "4");
        user.type("Calibrate/mirror", "dm00disp03");
        QCOMPARE(stroke->text(), "");
    }

    void aMirrorShowsItsChannelsAndIsZeroedAndDisturbed() {
        Site site;
        site.create("flat", {3, 3}).publish<float>(Values{0, 0, 0, 0, 5, 0, 0, 0, 0});
        site.start("[[loop]]\nname = 'main'\nkind = 'mirror'\nchannels = ['flat', 'air']\noutput = 'out'\nstroke = 2");
        Operator user{site.session()};
        user.show("Mirror");
        const ui::Picture& sum = user.find<ui::MapCanvas>("tile:out/map")->picture();
        Operator::see([&] { return sum.atLimit == QList<QPoint>{{1, 1}}; }, "the clipped actuator");
        QCOMPARE(sum.low, -2);
        user.click("tile:flat/Zero");
        user.click("Zero it");
        Operator::see([&] { return sum.atLimit.empty(); }, "the flat to go");

        user.type("Mirror/rms", "9");
        user.click("Mirror/Play");
        user.seeNotice("Mirror", "peaks");
        user.type("Mirror/rms", "0.1");
        user.click("Mirror/Play");
        Operator::see([&] { return site.read("out") != Values(9); }, "the disturbance");
        user.seeText("toolbar/activity", "Disturbing air");
        user.press("Open every loop");
        Operator::see([&] { return site.read("out") == Values(9); }, "its end");
    }

    void trendsShowAnyScalarStreamAndMarkEvents() {
        Site site;
        furnish(site);
        site.create("seeing", {1}).publish<float>(Values{0.75});
        site.start(kControl);
        Operator user{site.session()};
        QMenu* streams = user.find<QPushButton>("Trends/Streams")->menu();
        streams->popup({});
        user.find<QAction>("Trends/seeing")->trigger();
        streams->close();
        QCOMPARE(seeGraph(user, "trends", "seeing").dataMainValue(0), 0.75);
        site.step(Values{3, 2});
        VERIFY_BELOW(std::abs(seeGraph(user, "trends", "residual").dataMainValue(0) - std::sqrt(12.5)), 1e-5);
        site.ask("close");
        const auto* plot = user.find<ui::TrendPlot>("trends");
        const double closedAt = unixSeconds();
        const auto marked = [&] {
            return plot->eventsAt(plot->axisRect(1)->axis(QCPAxis::atBottom)->coordToPixel(closedAt));
        };
        Operator::see([&] { return marked().contains("Closed the loop"); }, "the mark");
    }

    void theGainShownIsDividedByTheFirstOfTheDenominator() {
        Site site;
        furnish(site);
        site.start(kControl + "numerator = [0.5]\ndenominator = [2, -1.98]");
        Operator user{site.session()};
        user.show("Modes");
        const QCPGraph* gains = user.find<QCustomPlot>("Modes/gains")->graph(0);
        Operator::see([&] { return gains->dataCount() == 2; }, "the gains");
        QCOMPARE(gains->dataMainValue(1), 0.25);
    }

    void aTrendOfSeveralNightsStaysSmallAndKeepsItsWorstMoment() {
        ui::TrendHistory history;
        for (int step = 0; step < 1'000'000; ++step) {
            if (step < 900'000 || step > 910'000)
                history.add(ui::TrendPoint::of(step / 4.0, step == 800'001 ? 900 : 10));
        }
        QVERIFY(history.size() < 13'000);
        const std::vector<ui::TrendPoint> night = history.between(190'000, 250'000, 300);
        const ui::TrendPoint worst = std::ranges::max(night, {}, &ui::TrendPoint::highest);
        QCOMPARE(worst.highest, 900);
        VERIFY_BELOW(std::abs(worst.time - 200'000), 200);
        QCOMPARE(std::ranges::count(night, 0, &ui::TrendPoint::count), 1);
        QCOMPARE(history.between(249'940, 250'000, 300).size(), 240U);
    }

    void aNewLoopAsksForWhatItLacksAndComplainsOnlyOfMistakes() {
        Site site;
        furnish(site);
        site.start("");
        Operator user{site.session()};
        user.click("toolbar/new");
        user.type("newLoop/input", "in");
        user.type("newLoop/output", "out");
        user.seeNotice("newLoop", "'matrix' is missing");
        const auto* notice = user.find<QLabel>("newLoop/notice");
        QVERIFY(!notice->text().startsWith("⚠"));
        user.type("newLoop/matrix", "one row is missing.fits");
        user.seeNotice("newLoop", "one row is missing.fits");
        QVERIFY(notice->text().startsWith("⚠"));
    }

    void aNewLoopHasSeveralSensorsAndItsMirrorsStroke() {
        Site site;
        site.create("in", {2});
        site.create("other", {3});
        site.start("[[loop]]\nkind = 'mirror'\nchannels = ['flat', 'high']\noutput = 'dm'\nshape = [2, 2]\nstroke = 7");
        Operator user{site.session()};
        user.click("toolbar/new");
        user.find<QComboBox>("newLoop/kind")->setCurrentText("control");
        user.type("newLoop/input", "in");
        user.click("newLoop/Add a sensor");
        user.type("newLoop/Sensor 2/input", "other");
        user.type("newLoop/output", "high");
        user.click("newLoop/Create");
        user.seeText("toolbar/state", "OPEN  high");
        QCOMPARE(site.status("high")["inputs"], (QJsonArray{"in", "other"}));
        QCOMPARE(site.status("high")["settings"].toObject()["stroke"], 7);
    }
};

[[maybe_unused]] const bool kPanels = registerSuite<PanelsTest>("panels");

} // namespace kiloloop::test

#include "panels_test.moc"
