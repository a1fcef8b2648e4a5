#include "operator.h"

#include <QComboBox>
#include <QSlider>

namespace kiloloop::test {

/// That nothing reaches a loop unless the operator meant it to.
class EditsTest : public QObject {
    Q_OBJECT

    static QJsonValue setting(Site& site, const char* key) { return site.status()["settings"].toObject().value(key); }

private slots:
    void whatIsPendingIsListedAndEscapeRevertsIt() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        user.type("Settings/stroke", "90");
        user.seeText("Settings/pending", "stroke 9 → 90");
        QTest::keyClick(user.find<QWidget>("Settings/stroke"), Qt::Key_Escape);
        QCOMPARE(user.find<QLineEdit>("Settings/stroke")->text(), "9");
        user.type("Settings/gain", "0.2\r");
        Operator::see([&] { return setting(site, "gain") == 0.2; }, "the gain");
        QCOMPARE(setting(site, "stroke"), 9);
    }

    void noKeyThrowsASliderToItsEndAndTheWheelChangesNoControl() {
        Site site;
        furnish(site);
        site.start(kControl + "gain = 0.004");
        Operator user{site.session()};
        auto* slider = user.find<QSlider>("Settings/gainSlider");
        user.click("Settings/gainSlider"); // On its handle.
        QTest::keyClick(user.find<QWidget>("Settings/leak"), Qt::Key_Return);
        QTest::keyClick(slider, Qt::Key_End);
        const auto state = [&] {
            QStringList values;
            for (const QWidget* control : user.window.findChildren<QWidget*>())
                values << control->property("value").toString() + control->property("currentText").toString();
            return values;
        };
        const QStringList before = state();
        for (QWidget* control : user.window.findChildren<QWidget*>()) {
            if (!control->inherits("QComboBox") && !control->inherits("QAbstractSpinBox") &&
                !control->inherits("QSlider"))
                continue;
            for (const int angle : {120, 120, -120}) {
                QWheelEvent notch{{}, {}, {}, {0, angle}, {}, {}, Qt::NoScrollPhase, false};
                QApplication::sendEvent(control, &notch);
            }
        }
        QCOMPARE(state(), before);
        QTest::keyClick(slider, Qt::Key_Right);
        Operator::see([&] { return setting(site, "gain") == 0.01; }, "one step");
        site.ask("undo");
        QCOMPARE(setting(site, "gain"), 0.004);
    }

    void aJudgementCanBeForcedAndAMistakeCannot_data() {
        QTest::addColumn<bool>("attached");
        QTest::newRow("local") << false;
        QTest::newRow("attached") << true;
    }
    void aJudgementCanBeForcedAndAMistakeCannot() {
        QFETCH(const bool, attached);
        Site site;
        furnish(site);
        attached ? site.launch(kControl) : site.start(kControl);
        Operator user{site.session()};
        user.press("Close loop");
        user.seeText("toolbar/state", "CLOSED");
        user.type("Settings/leak", "0.02");
        user.type("Settings/gain", "lots\r");
        user.seeNotice("Settings", "lots");
        QVERIFY(!user.find<QWidget>("Settings/Force")->isVisible());
        user.type("Settings/gain", "1.5\r");
        user.seeNotice("Settings", "max_gain");
        QCOMPARE(setting(site, "gain"), 0.3);
        user.click("Settings/Force");
        Operator::see([&] { return setting(site, "gain") == 1.5; }, "the forced gain");
        QCOMPARE(setting(site, "leak"), 0.02);
        Operator::see([&] { return !user.find<QWidget>("gainSlider")->isEnabled(); }, "the slider to stand back");

        user.type("Settings/gain", "1.7\r");
        user.seeNotice("Settings", "1.7");
        user.press("Open every loop");
        QVERIFY(!user.find<QWidget>("Settings/Force")->isVisible());
    }

    void aRefusedCloseCanBeForcedFromTheToolbar() {
        Site site;
        furnish(site);
        site.start(kControl + "offset = 500");
        Operator user{site.session()};
        user.click("toolbar/close");
        user.seeNotice("alarms", "beyond the stroke");
        user.click("alarms/Force");
        user.seeText("toolbar/state", "CLOSED");
    }

    void settingsAreGroupedAndEachHasItsHelp() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        user.window.activateWindow();
        user.find<QWidget>("Settings/leak")->setFocus();
        user.seeText("Settings/help", "is forgotten in one step");
        QStringList headings;
        for (const QLabel* heading : user.find<QWidget>("Settings")->findChildren<QLabel*>("heading"))
            headings << heading->text();
        QVERIFY(headings.contains("Controller") && headings.contains("Guards"));
    }

    void aFileIsReplacedOnlyAfterAQuestionThatBlocksNothing() {
        Site site;
        furnish(site);
        site.start(kControl);
        Operator user{site.session()};
        user.press("Save configuration");
        user.pick(site.writeText("old.toml", "old"));
        user.find<QWidget>("Replace");
        QVERIFY(QApplication::activeModalWidget() == nullptr);
        QCOMPARE(readFile(site.file("old.toml"), 99), "old");
        user.click("Replace");
        Operator::see([&] { return readFile(site.file("old.toml"), 9999) != "old"; }, "the file");
    }
};

[[maybe_unused]] const bool kEdits = registerSuite<EditsTest>("edits");

} // namespace kiloloop::test

#include "edits_test.moc"
