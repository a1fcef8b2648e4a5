#include "controller/filter.h"
#include "core/random.h"
#include "image/fits.h"
#include "operator.h"
#include "ui/maps/maps_panel.h"
#include "ui/models/table_model.h"
#include "ui/models/timing_history.h"
#include "ui/modes/mode_history.h"
#include "ui/widgets/timing_plots.h"

namespace kiloloop::test {

class ViewsTest : public QObject {
    Q_OBJECT

    static inline const std::string kLoop = "[[loop]]\nname = 'main'\ninput = 'in'\noutput = 'out'\n";

private slots:
    void anyStreamIsViewedMeasuredFrozenAndSaved() {
        Site site;
        site.start("");
        Operator user{site.session()};
        site.create("<b>cube", {2, 2, 2}).publish<float>(Values{1, 2, 3, NAN, 5, 6, 7, 8});
        site.create("other", {1});
        user.type("Streams/filter", "CUBE");
        user.seeInTable("streams", "2x2x2");
        auto* table = user.find<QTableView>("streams");
        QCOMPARE(table->model()->rowCount(), 1);
        QCOMPARE(table->model()->index(0, 0).data(Qt::ToolTipRole), "<qt>&lt;b&gt;cube</qt>");
        QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, {5, 5});
        QTest::mouseDClick(table->viewport(), Qt::LeftButton, {}, {5, 5});

        auto* view = user.find<ui::MapView>("map:<b>cube");
        ui::MapCanvas& canvas = view->canvas();
        Operator::see([&] { return canvas.caption() == "2x2, 1 NaN (magenta)"; }, "the picture");
        QCOMPARE(canvas.picture().colours.pixel(1, 0), ui::kNanColour);
        Operator::see([&] { return canvas.warning().startsWith("STALE"); }, "the warning");
        QTest::keyClick(view->findChild<QSpinBox*>(), Qt::Key_Up);
        user.seeInMap("map:<b>cube", {5, 6, 7, 8});
        const QPoint middle = canvas.rect().center();
        QTest::mousePress(&canvas, Qt::LeftButton, {}, middle + QPoint{-40, 40});
        QTest::mouseMove(&canvas, middle + QPoint{40, 40});
        QCOMPARE(canvas.caption(), "[1, 0] = 6");
        QTest::mouseRelease(&canvas, Qt::LeftButton);
        user.seeNotice("map:<b>cube", "2 values: mean 5.5");

        user.click("map:<b>cube/Freeze");
        QTest::qWait(200);
        site["<b>cube"].publish<float>(Values(8, 0));
        QTest::qWait(200);
        user.find<QAction>("map:<b>cube/saveFits")->trigger();
        user.pick(site.file("frame.fits"));
        QCOMPARE(valuesOf(readImage(site.file("frame.fits"))), (Values{5, 6, 7, 8}));
    }

    void aCameraIsShownLessItsDarkWithItsSlopesAndSaturatedPixels() {
        Site site;
        site.writeImage("dark.fits", {8, 4}, Values(32, 100));
        Values frame(32, 100);
        frame[8] = frame[13] = 4095;
        site.create("in", {8, 4}, PixelType::U16);
        site.start(kLoop + "kind = 'slopes'\ngrid = [2, 1]\npitch = 4\ndark = 'dark.fits'");
        site.step(frame);
        Operator user{site.session()};
        ui::MapCanvas& canvas = user.find<ui::MapView>("inputMap")->canvas();
        user.find<QAction>("inputMap/Subtract the loop's dark")->trigger();
        Operator::see([&] { return canvas.caption() == "8x4, 2 saturated, less the dark"; }, "the dark");
        QCOMPARE(canvas.picture().at({0, 1}), 3995);
        QCOMPARE(canvas.picture().atLimit, (QList<QPoint>{{0, 1}, {5, 1}}));
        QCOMPARE(canvas.picture().slopes, (QList<QPointF>{{-1.5, -0.5}, {-0.5, -0.5}}));

        user.find<QAction>("inputMap/Average 30 pictures")->trigger();
        QTest::qWait(500);
        site.step(Values(32, 200));
        Operator::see([&] { return canvas.caption().endsWith("mean of 2"); }, "the mean");
        QCOMPARE(canvas.picture().at({0, 0}), 50);
    }

    void aZoomedMapPansAndTakesATarget() {
        Site site;
        site.create("in", {30, 30}).publish<float>(randomValues(900, 1));
        site.writeImage("a.fits", {30, 30, 2}, randomValues(1800, 2));
        site.start(kLoop + "kind = 'extract'\nmatrix = 'a.fits'");
        Operator user{site.session()};
        ui::MapCanvas& canvas = user.find<ui::MapView>("inputMap")->canvas();
        Operator::see([&] { return canvas.picture().frame != nullptr; }, "the picture");
        const QPoint middle = canvas.rect().center();
        QWheelEvent notch{middle, {}, {}, {0, 120}, {}, {}, Qt::NoScrollPhase, false};
        QApplication::sendEvent(&canvas, &notch);
        Operator::see([&] { return canvas.picture().shown.width() == 20; }, "the zoom");
        QTest::mousePress(&canvas, Qt::RightButton, {}, middle);
        QTest::mouseMove(&canvas, middle + QPoint{150, -150});
        QTest::mouseRelease(&canvas, Qt::RightButton);
        Operator::see([&] { return canvas.picture().shown == QRect{0, 0, 20, 20}; }, "the pan");
        QTest::mouseClick(&canvas, Qt::LeftButton, Qt::ControlModifier, {middle.x() + 2, 5});
        QCOMPARE(canvas.target(), QPoint(10, 19));
    }

    void staleCountsFromTheLastFrameAndSparesTheMirrorOfAnOpenLoop() {
        Site site;
        furnish(site);
        site.start(kControl);
        site.step(Values{1, 2});
        for (const char* name : {"in", "out"})
            Stream{site.streams(), name, Stream::Access::Join}.header().writetime = {Timestamp::now().seconds - 500, 0};
        Operator user{site.session()};
        Operator::see([&] { return user.find<ui::MapView>("inputMap")->canvas().warning().contains("for 50"); },
                      "the age");
        user.seeInMap("outputMap", {0, 0});
        QCOMPARE(user.find<ui::MapView>("outputMap")->canvas().warning(), "");
    }

    void addedMapsAndLockedRangesAreRemembered() {
        Site site;
        furnish(site);
        site.create("other", {2});
        site.start(kControl + "[[loop]]\nkind = 'extract'\ninput = 'other'\noutput = 'second'\nmatrix = 'a.fits'");
        const auto seeRange = [](Operator& user, const char* stream, double high) {
            const auto* view = user.find<ui::MapView>("inputMap");
            Operator::see(
                [&] {
                    return view->stream() == stream && view->canvas().picture().frame &&
                           view->canvas().picture().high == high;
                },
                "the range");
        };
        {
            Operator user{site.session(), {}};
            seeRange(user, "in", 0);
            user.find<QAction>("inputMap/Locked range")->trigger();
            user.click("inputMap/high");
            user.type("inputMap/high", "77");
            seeRange(user, "in", 77);
            user.find<QTableView>("loops")->selectRow(1);
            seeRange(user, "other", 0);
            user.find<QTableView>("loops")->selectRow(0);
            seeRange(user, "in", 77);
            user.find<ui::MapsPanel>("Maps")->addView("other");
        }
        Operator user{site.session(), {}};
        seeRange(user, "in", 77);
        user.seeInMap("map:other", {0, 0});
    }

    void aLargeFrameIsBinnedWithoutLosingANanOrItsRange() {
        Site site;
        Values frame = randomValues(2048UL * 2048, 1);
        frame[0] = NAN;
        frame[77] = 1e6;
        site.create("big", {2048, 2048}).publish<float>(frame);
        ui::PictureSource source;
        ui::ViewRequest request{site.streams().path(), "big"};
        const ui::Picture whole = source.look(request).value_or(ui::Picture{});
        QVERIFY(whole.colours.width() < 1000);
        QCOMPARE(whole.colours.pixel(0, whole.colours.height() - 1), ui::kNanColour);
        QCOMPARE(whole.high, 1e6);
        request.range = ui::RangeMode::Percentile;
        VERIFY_BELOW(std::abs(source.look(request).value_or(ui::Picture{}).high - 0.98), 0.01);
    }

    void oneLateFrameIsNeverAveragedAwayAndNamesStayTextInTheCsv() {
        ui::TimingHistory history;
        for (int frame = 0; frame < 20000; ++frame)
            history.add(Exact{1.0 * frame, 100 + frame / 2e3, frame == 12345 ? 900.0 : 10, 0, 0, 0, 0, 0, 0, 0});
        const std::vector<ui::TimingRecord> columns = history.worstOfEach(100, 110);
        QCOMPARE(columns.size(), 100U);
        QCOMPARE(columns[61][timing_record::kNumber], 12345);
        const QString csv = qt(history.toCsv(
            "=cmd|\"x\"", {{1, Event{.firstTime = 106, .lastTime = 106, .source = "ao", .text = "Swapped"}}}));
        QCOMPARE(csv.count('\n'), 20001);
        VERIFY_CONTAINS(csv, "\n\"'=cmd|\"\"x\"\"\",12345,106.172500,900.000,0.000,0.000,0.000,0.000,0.000,0.000,0.000,"
                             "\"ao: Swapped\"\n");
    }

    void modesKeepTheirOpenSpectrumAndEstimateItWhileClosed() {
        ui::ModeHistory history;
        const Filter filter = Filter::integrator(0.4, 0);
        const Values air = randomValues(6000, 1);
        Exact applied(2);
        for (std::size_t frame = 0; frame < air.size(); ++frame) {
            const bool closed = frame >= 3000;
            const double residual = air[frame] + applied[applied.size() - 2];
            applied.push_back(closed ? applied.back() - 0.4 * residual : 0);
            const auto time = static_cast<double>(frame + 1);
            history.addClosed(closed, time);
            history.addApplied(Exact{0, applied.back()}, time);
            history.addResidual(Exact{0, residual}, time);
            history.settle(false);
        }
        const ui::ModeHistory::View view = history.view(1, 2);
        VERIFY_BELOW(std::abs(view.openRms[1] - 1 / std::sqrt(3)), 0.03);
        QVERIFY(view.rms[1] > 1.1 * view.openRms[1]); // An integrator only adds to white noise.
        for (const int bin : {4, 30, 100}) {
            const double predicted = filter.rejection({.delay = 2}, bin / 256.0);
            VERIFY_BELOW(std::abs(view.closed[bin] / view.estimated[bin] / predicted - 1), 0.15);
            VERIFY_BELOW(std::abs(std::log(view.closed[bin] / view.open[bin] / predicted)), 1);
        }
    }

    void theHistogramCutsNoDigitOffItsSlowestFrame() {
        ui::LatencyHistogram plot;
        plot.resize(250, 150);
        plot.present({{10, 1000}, {38127.7, 1}}, {10, 10, 10, 38127.7});
        plot.grab();
        const auto* label = qobject_cast<QCPItemText*>(plot.item());
        QCOMPARE(label->text(), "max 38127.7");
        QVERIFY(label->right->pixelPosition().x() <= plot.axisRect()->right() &&
                label->left->pixelPosition().x() >= plot.axisRect()->left());
    }

    void theTableModelFollowsAnyChangeOfRows() {
        ui::TableModel model{nullptr, {{"a", {}}, {"b", {}, true}}};
        const QAbstractItemModelTester tester{&model};
        for (std::uint64_t round = 0; round < 200; ++round) {
            std::vector<ui::TableModel::Row> rows;
            for (std::uint64_t i = 0; i < randomBits(round) % 8; ++i)
                rows.push_back(
                    {QString::number((randomBits(round) / 8 + 3 * i) % 10), {QString::number(round / 2)}, {}});
            model.setRows(rows);
            QVERIFY(model.rows() == rows);
        }
    }
};

[[maybe_unused]] const bool kViews = registerSuite<ViewsTest>("views");

} // namespace kiloloop::test

#include "views_test.moc"
