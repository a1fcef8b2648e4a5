#include "control/status.h"
#include "image/fits.h"
#include "support/site.h"
#include "support/suite.h"

#include <QDir>

namespace kiloloop::test {

class RecorderTest : public QObject {
    Q_OBJECT

    static QStringList filesOf(const Site& site, const char* pattern, const char* folder = "night") {
        return QDir{qt(site.file(folder).string())}.entryList({pattern}, QDir::Files, QDir::Name);
    }

    static Values recorded(const Site& site, const char* pattern) {
        Values all;
        for (const QString& name : filesOf(site, pattern))
            std::ranges::copy(readImage(site.file("night") / name.toStdString()).values, std::back_inserter(all));
        return all;
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void aLoopsEveryFrameIsKeptWithItsEventsAndCalibrations() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.create("in", {1});
        site.start(mainLoop("extract", "matrix = 'cm.fits'"));
        site.step(Values{-1});
        site.ask("record", {{"folder", "night"}});
        await([&] { return !filesOf(site, "*.toml", "night/calibration").isEmpty(); }, "the first calibration");
        Values sent;
        for (int frame = 0; frame < 3000; ++frame) site.step(Values{sent.emplace_back(static_cast<float>(frame))});
        site.set({{"alpha", 2}});
        site.ask("record", {{"folder", "off"}});
        QCOMPARE(recorded(site, "main_out_*.fits"), sent);
        QCOMPARE(filesOf(site, "*.toml", "night/calibration").size(), 2);
        QCOMPARE(filesOf(site, "*.fits", "night/calibration").size(), 1);
        VERIFY_CONTAINS(qt(readFile(site.file("night") / filesOf(site, "*.log").at(0).toStdString(), 1 << 20)),
                        "Set alpha = 2.");
    }

    void gapsAreCountedAndAStreamMadeAnewIsFollowed() {
        Site site;
        EventLog events;
        site.create("s", {1}, PixelType::F32, 4);
        Recorder recorder{site.streams(), {{"s"}, site.file("night"), {}, {}}, events};
        site["s"].stream().header().cnt0 += 100;
        site["s"].publish<float>(Values{6});
        await([&] { return recorder.totals().lost == 100; }, "the gap");
        site.create("s", {2}, PixelType::F32, 4).publish<float>(Values{7, 8});
        await([&] { return recorder.totals().frames == 2; }, "the new stream, without a full buffer");
        QCOMPARE(recorded(site, "*.fits"), (Values{6, 7, 8}));
        QCOMPARE(events.since().at(0).count, 100U);
    }

    void aFailingDiskEndsTheRecordingButNotTheLoop() {
        Site site;
        site.writeImage("cm.fits", {1}, Values{1});
        site.create("in", {1});
        site.start(mainLoop("extract", "matrix = 'cm.fits'"));
        site.ask("record", {{"folder", "night"}});
        std::filesystem::rename(site.file("night"), site.file("away"));
        site.writeText("night", "now a file");
        site.step(Values{1});
        site.awaitEvent("Stopped recording");
        QVERIFY(!site.status()["recording"].toObject()["failure"].toString().isEmpty());
        VERIFY_CONTAINS(qt(statusLines(site.ask("status"))[0]), "recording has failed");
        QCOMPARE(site.step(Values{2}), Values{2});
    }

    void astropyReadsWhatAKilledRecorderLeft() {
        Site site;
        if (site.python("import astropy").status != 0) QSKIP("astropy is not installed.");
        site.create("cam", {3, 2}, PixelType::U16, 1024);
        const std::unique_ptr<QProcess> recorder = site.spawn({"record", "cam", "--out", "night"});
        await([&] { return std::filesystem::exists(site.file("night")); }, "the recorder");
        for (int frame = 0; frame < 50; ++frame)
            site["cam"].publish<float>(Values(6, static_cast<float>(60000 + frame)),
                                       {.acquired = Timestamp{frame + 1, 0}});
        await([&] { return !filesOf(site, "*.fits").isEmpty(); }, "a file");
        recorder->kill();
        Site::finish(*recorder);
        QCOMPARE(site.python("import glob, time\nfrom astropy.io import fits\nf = "
                             "fits.open(glob.glob('night/*.fits')[0]); f.verify('exception')\n"
                             "assert f[0].data.dtype == 'uint16' and f[0].data.shape == (50, 2, 3) and f[0].data[49, "
                             "1, 2] == 60049\n"
                             "assert list(f['FRAMES'].data['CNT0']) == list(range(1, 51))\n"
                             "assert list(f['FRAMES'].data['ATIME']) == list(range(1, 51))\n"
                             "assert abs(f['FRAMES'].data['TIME'][0] - time.time()) < 100")
                     .errors,
                 "");
    }
};

[[maybe_unused]] const bool kRecorder = registerSuite<RecorderTest>("recorder");

} // namespace kiloloop::test

#include "recorder_test.moc"
