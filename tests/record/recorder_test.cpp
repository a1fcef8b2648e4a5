#include "image/fits.h"
#include "image/fits_file.h"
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

    void briefCalibrationsAndChangesOfSizeLoseNothing() {
        Site site;
        site.writeImage("one.fits", {1, 1}, Values{1});
        site.writeImage("two.fits", {1, 2}, Values{1, 1});
        site.writeImage("wide.fits", {1, 2}, Values{1, 0});
        site.create("in", {1});
        site.start(mainLoop("control", "matrix = 'one.fits'\nmodes = 'one.fits'\nstroke = 9"));
        site.ask("record", {{"folder", "night"}});
        Values sent;
        for (int frame = 0; frame < 20; ++frame) {
            const bool two = frame % 2 != 0;
            site.set({{"matrix", two ? "two.fits" : "one.fits"}, {"modes", two ? "wide.fits" : "one.fits"}});
            sent.insert(sent.end(), two ? 2 : 1, static_cast<float>(frame));
            site.step(Values{sent.back()});
        }
        site.ask("record", {{"folder", "off"}});
        QCOMPARE(recorded(site, "main_residual_*.fits"), sent);
        const QStringList rows =
            qt(readFile(site.file("night") / filesOf(site, "*.csv").at(0).toStdString(), 1 << 20)).split('\n');
        for (int frame = 0; frame < 20; ++frame) QCOMPARE(rows.at(frame + 2).section(',', 1, 1).toInt(), frame + 1);
    }

    void feedersOffsetsAndClosingAreKept() {
        Site site;
        site.writeImage("one.fits", {1}, Values{1});
        site.create("in", {1});
        site.create("offset", {1}).publish<float>(Values{0.25});
        site.start(
            "[[loop]]\nname = 'main'\nkind = 'control'\ninput = 'between'\noutput = 'out'\nmatrix = 'one.fits'\n"
            "stroke = 9\noffset = 'stream:offset'\ndevices = 'cpu'\nstale_seconds = 100\n"
            "[[loop]]\nkind = 'extract'\ninput = 'in'\noutput = 'between'\nmatrix = 'one.fits'\ndevices = 'cpu'");
        site.ask("record", {{"folder", "night"}});
        site.step(Values{0.1F});
        site.ask("close");
        site["offset"].publish<float>(Values{0.5});
        site.step(Values{0.2F});
        site.ask("record", {{"folder", "off"}});
        QCOMPARE(recorded(site, "main_closed_*.fits"), (Values{0, 1}));
        QCOMPARE(recorded(site, "main_offset_*.fits"), (Values{0.25, 0.5}));
        QCOMPARE(recorded(site, "between_out_*.fits"), (Values{0.1F, 0.2F}));
        QCOMPARE(filesOf(site, "between_*.toml", "night/calibration").size(), 1);
        const Path timing = site.file("night") / filesOf(site, "main_timing_*.fits").at(0).toStdString();
        VERIFY_CONTAINS(qt(FitsFile::open(timing).text("COLUMN2")), "latency");
    }

    void aLoopsRingsBeginAndEndWithTheSameFrames() {
        Site site;
        site.writeImage("one.fits", {1}, Values{1});
        StreamWriter& camera = site.create("in", {1});
        site.start(mainLoop("control", "matrix = 'one.fits'\nstroke = 9\ntelemetry_frames = 65536"));
        const std::jthread writing{[&](const std::stop_token& stop) {
            for (float value = 0; !stop.stop_requested(); std::this_thread::sleep_for(50us))
                camera.publish<float>(Values{++value});
        }};
        for (int round = 0; round < 5; ++round) {
            site.ask("record", {{"folder", "night"}});
            const std::uint64_t begun = site.count("main_timing");
            await([&] { return site.count("main_timing") > begun + 20; }, "frames");
            site.ask("record", {{"folder", "off"}});
        }
        const std::size_t frames = recorded(site, "main_residual_*.fits").size();
        QVERIFY(frames > 100);
        for (const char* ring : {"main_applied_*.fits", "main_closed_*.fits"})
            QCOMPARE(recorded(site, ring).size(), frames);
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

    void movingARecordingSaysSo() {
        Site site;
        site.create("in", {2});
        site.writeImage("a.fits", {2, 2}, Values(4, 1));
        site.start(mainLoop("extract", "matrix = 'a.fits'"));
        site.awaitState("running");
        QVERIFY(site.ask("record", {{"folder", "night"}})["warnings"].toArray().isEmpty());
        VERIFY_CONTAINS(site.ask("record", {{"folder", "of"}})["warnings"].toArray().at(0).toString(),
                        "has moved from");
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
        VERIFY_CONTAINS(qt(site.statusLines()[0]), "recording has failed");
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
