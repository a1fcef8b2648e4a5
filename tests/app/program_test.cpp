#include "image/fits.h"
#include "support/site.h"
#include "support/suite.h"

#include <QJsonDocument>

namespace kiloloop::test {

class ProgramTest : public QObject {
    Q_OBJECT

    static QJsonValue outputOf(const Outcome& outcome) { return outcome.json().object(); }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void wrongUsageEndsWith2AndSaysWhy_data() {
        QTest::addColumn<QString>("message");
        const auto row = [](const char* arguments, const char* message) { QTest::newRow(arguments) << message; };
        row("stremas", "Did you mean 'streams'?");
        row("--no-gui absent.toml", "absent.toml");
        row("--no-gui --frobnicate", "frobnicate");
        row("--no-gui --seconds soon", "--seconds");
        row("ctl close", "LOOP is required");
        row("save a b.fits --force=", "nothing after");
        row("record --out= a b", "nothing after");
        row("record --out r [z]", "no stream \"[z]\"");
        row("save -- -a b.fits", "no stream \"-a\"");
        row("ctl", "Give one of status, events");
        row("ctl clsoe main", "Did you mean 'close'?");
        row("ctl stop main other", "other");
        row("--no-gui ctl status", "cannot stand before");
        row("ctl set a gain", "KEY=VALUE");
        row("axpy 0", "whole number");
        row("axpy -5", "\"-5\"");
        row("axpy many", "\"many\"");
        row("axpy 1e14", "the host has");
        row("axpy 10 --devices gpu99", "gpu99");
        row("bench --shape 0x5", "not a shape");
        row("measure --mirror a --sensor b --out c", "--amplitude");
        row("save absent x.fits", "no stream \"absent\"");
    }
    void wrongUsageEndsWith2AndSaysWhy() {
        QFETCH(const QString, message);
        const Outcome outcome = Site{}.run(QString{QTest::currentDataTag()}.split(' '));
        VERIFY_CONTAINS(outcome.errors, message);
        QCOMPARE(outcome.status, 2);
        QCOMPARE(outcome.output, "");
    }

    void aLoopOrStreamMayBeNamedLikeACommand() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        QCOMPARE(site.run({"load", "cm.fits", "save"}).status, 0);
        site.launch("[[loop]]\nname='quit'\nkind='extract'\ninput='save'\noutput='out'\nmatrix='cm.fits'");
        QCOMPARE(site.run({"ctl", "--json", "set", "quit", "alpha=-2", "--name=default", "beta=-.5"}).status, 0);
        QCOMPARE(site.run({"ctl", "stop", "quit"}).status, 0);
        QCOMPARE(site.status("quit")["state"], "stopped");
        QCOMPARE(site.status("quit")["settings"].toObject()["beta"], -0.5);
    }

    void itTellsWhatIsThere() {
        Site site;
        site.create("cam", {3, 2}, PixelType::U16);
        QCOMPARE(outputOf(site.run({"streams", "--json"}))["streams"][0]["type"], "u16");
        QCOMPARE(outputOf(site.run({"devices", "--json"}))["devices"][0]["device"], "cpu");
        for (const char* finding : {"spare cores", "isolated cores"})
            VERIFY_CONTAINS(site.run({"doctor"}).output, finding);
        VERIFY_CONTAINS(site.run({"--version"}).output, "Backends: cpu");
        VERIFY_CONTAINS(site.run({"--help"}).output, "coeff2map");
        VERIFY_CONTAINS(site.run({"help", "ctl"}).output, "take LOOP WHAT");
        QCOMPARE(outputOf(site.run({"axpy", "1001", "3", "--json", "--devices", "cpu"}))["partitions"], 3);
    }

    void loadAndSaveKeepEveryDigitAndReplaceNothing() {
        const Site site;
        RawImage exactly{{2, 1}, PixelType::I32};
        encodePixels<double>(Exact{16777217, -3}, exactly.type, exactly.bytes.data());
        writeFits(site.file("in.fits"), exactly, Overwrite::Refuse);
        QCOMPARE(site.run({"load", "in.fits", "s"}).status, 0);
        QCOMPARE(site.run({"save", "s", "out.fits"}).status, 0);
        QCOMPARE(readImage<double>(inspectImage({site.file("out.fits")})).values[0], 16777217);
        VERIFY_CONTAINS(site.run({"save", "s", "out.fits"}).errors, "--force");
        site.writeImage("other.fits", {3}, Values(3));
        VERIFY_CONTAINS(site.run({"load", "other.fits", "s"}).errors, "does not fit");
        VERIFY_CONTAINS(site.run({"save", "s", "out.fits.gz"}).errors, "would not be compressed");
        RawImage vast{{3}, PixelType::F64};
        encodePixels<double>(Exact{1, 2, 1e300}, vast.type, vast.bytes.data());
        writeFits(site.file("vast.fits"), vast, Overwrite::Refuse);
        QCOMPARE(site.run({"load", "other.fits", "narrow"}).status, 0);
        VERIFY_CONTAINS(site.run({"load", "vast.fits", "narrow"}).errors, "cannot hold");
    }

    void aSavedReferenceIsNotWeightedTwice() {
        Site site;
        site.writeImage("mask.fits", {3}, Values{1, 0.5, 0});
        site.create("cam", {3});
        const auto saving = site.spawn({"save", "cam", "ref.fits", "--average", "4", "--mask", "mask.fits"});
        await(
            [&] {
                site["cam"].publish<float>(Values{8, 8, 8});
                return saving->waitForFinished(2);
            },
            "the average");
        QCOMPARE(valuesOf(readImage(site.file("ref.fits"))), (Values{8, 8, 0}));
    }

    void ctlSteersAnEngineWhichReportsAtTheEnd() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.create("in", {1});
        site.launch(mainLoop("extract", "matrix = 'cm.fits'"), {"--report", "report.json"});
        QCOMPARE(site.run({"ctl", "set", "main", "alpha=3", "stroke=[-1,5]"}).status, 0);
        QCOMPARE(site.step(Values{2}), Values{5});
        QCOMPARE(site.run({"ctl", "close", "main"}).status, 1);
        VERIFY_CONTAINS(site.run({"ctl", "status"}).output, "1 frames, 0 missed");
        VERIFY_CONTAINS(site.run({"--name", "default", "ctl", "events"}).output, "Set alpha = 3");
        QCOMPARE(site.run({"ctl", "quit"}).status, 0);
        QCOMPARE(Site::finish(site.process()).status, 0);
        const QJsonDocument report =
            QJsonDocument::fromJson(QByteArray::fromStdString(readFile(site.file("report.json"), 1 << 20)));
        QCOMPARE(report["loops"][0]["state"], "running");
        QCOMPARE(site.run({"ctl", "status"}).status, 1);
    }

    void coeff2mapTakesMilksArguments() {
        Site site;
        site.create("modes", {2, 1, 2}).publish<float>(Values{1, 2, 10, 20});
        site.writeImage("flat.fits", {2}, Values{100, 100});
        site.create("coeff", {2});
        const std::unique_ptr<QProcess> engine = site.spawn({"coeff2map", "modes", "coeff", "cpu", "map", "flat.fits"});
        await([&] { return site.run({"ctl", "status", "--name", "map"}).output.contains("running"); }, "the loop");
        site["coeff"].publish<float>(Values{1, 2});
        await([&] { return site.read("map") == Values{121, 142}; }, "the map");
        engine->terminate();
        QCOMPARE(Site::finish(*engine).status, 0);
    }
};

[[maybe_unused]] const bool kProgram = registerSuite<ProgramTest>("program");

} // namespace kiloloop::test

#include "program_test.moc"
