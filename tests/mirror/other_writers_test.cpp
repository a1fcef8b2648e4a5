#include "support/optical_bench.h"
#include "support/suite.h"

namespace kiloloop::test {

class OtherWritersTest : public QObject {
    Q_OBJECT

    /// Runs the real `measure`, while `nextFrame` supplies the camera.
    static Outcome measure(OpticalBench& bench, const QStringList& options, const std::function<Values()>& nextFrame) {
        const auto process = bench.site.spawn(QStringList{"measure", "--mirror", "out", "--out", "r.fits"} + options);
        while (!process->waitForFinished(1)) bench.send(nextFrame());
        return Site::finish(*process);
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void measureAndLoadRespectTheStrokeOfAnyLoopThatHasTheMirror() {
        OpticalBench bench;
        Site& site = bench.site;
        bench.start();
        std::filesystem::create_symlink("out.im.shm", site.streams().fileOf("link"));
        site.writeImage("far.fits", {25}, Values(25, 1.5));
        site.writeImage("nan.fits", {25}, Values(25, NAN));
        for (const char* state : {"start", "stop"}) {
            site.ask(state);
            VERIFY_CONTAINS(site.run({"measure", "--mirror", "out", "--sensor", "in", "--amplitude", "2", "--stroke",
                                      "5", "--out", "r.fits"})
                                .errors,
                            "in loop \"main\"");
            VERIFY_CONTAINS(site.run({"load", "far.fits", "link", "--force"}).errors, "beyond its stroke");
            VERIFY_CONTAINS(site.run({"load", "nan.fits", "out"}).errors, "NaN");
        }
        QCOMPARE(site.count("out"), 0U);
        site.set({{"stroke", 2}});
        QCOMPARE(site.run({"load", "far.fits", "out"}).status, 0);
    }

    void aStrokeEndsWithItsEngine() {
        Site site;
        site.writeImage("one.fits", {1}, Values{5});
        site.launch(mainLoop("control", "matrix = 'one.fits'\nstroke = 1"));
        QCOMPARE(site.run({"load", "one.fits", "out"}).status, 2);
        site.process().kill();
        site.process().waitForFinished();
        QCOMPARE(site.run({"load", "one.fits", "out"}).status, 0);
    }

    void aSpoiltMeasurementSavesNothing_data() {
        QTest::addColumn<BenchDesign>("design");
        QTest::addColumn<QString>("options");
        QTest::addColumn<QString>("message");
        const BenchDesign spots{.sensor = BenchDesign::Sensor::Shack, .side = 6};
        QTest::newRow("healthy") << BenchDesign{} << "--sensor in" << "";
        QTest::newRow("dark") << BenchDesign{} << "--sensor in --dark dark.fits --normalize" << "low flux";
        QTest::newRow("dark with no dark") << BenchDesign{} << "--sensor in" << "low flux";
        QTest::newRow("dark behind slopes") << spots << "--sensor slopes" << "low flux";
        QTest::newRow("frozen") << BenchDesign{} << "--sensor in" << "stopped changing";
        QTest::newRow("frozen behind slopes") << spots << "--sensor slopes" << "stopped changing";
    }
    void aSpoiltMeasurementSavesNothing() {
        QFETCH(const BenchDesign, design);
        QFETCH(const QString, options);
        QFETCH(const QString, message);
        OpticalBench bench{design};
        bench.wind = 0;
        bench.start();
        Values frame;
        const Outcome outcome = measure(bench, options.split(' ') << "--amplitude" << "0.3", [&] {
            const bool trouble = !message.isEmpty() && bench.site.count("out") > 30;
            bench.light = trouble ? 0 : 1;
            if (!trouble || message == "low flux") frame = bench.frame();
            return frame;
        });
        VERIFY_CONTAINS(outcome.errors, message);
        QCOMPARE(outcome.status, message.isEmpty() ? 0 : 1);
        QCOMPARE(std::filesystem::exists(bench.site.file("r.fits")), message.isEmpty());
        QCOMPARE(bench.mirror(), Values(25));
    }
};

[[maybe_unused]] const bool kOtherWriters = registerSuite<OtherWritersTest>("other_writers");

} // namespace kiloloop::test

#include "other_writers_test.moc"
