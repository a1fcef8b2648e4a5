#include "operator.h"
#include "service/playback/playback.h"
#include "stream/stream_images.h"

#include <QSlider>

namespace kiloloop::test {

class PlaybackTest : public QObject {
    Q_OBJECT

    static Values shown(Playback& playback, const char* stream) {
        const StreamFolder folder{statusFromJson(playback.ask({{"command", "status"}})).streamDir};
        return valuesOf(copyNewestFrame({folder, stream, Stream::Access::Look}).image.decoded());
    }
    static LoopSummary loopOf(Playback& playback) {
        return statusFromJson(playback.ask({{"command", "status"}})).loops.at(0);
    }

private slots:
    void aRecordingOpensOnAHostThatLacksItsDevices() {
        Site site;
        std::filesystem::copy("tests/released/0.1.0/night", site.file("night"),
                              std::filesystem::copy_options::recursive);
        const std::string name = "night/calibration/ao_20270101T020121.830_0000.toml";
        const QString settings = qt(readFile(site.file(name), 1 << 20));
        site.writeText(
            name, QString{settings}.replace(R"(devices = "auto")", "devices = 'gpu15'\ncores = [900]").toStdString());
        Playback playback{site.file("night")};
        VERIFY_CONTAINS(qt(loopOf(playback).setting("devices").dump()), "gpu15");
        VERIFY_CONTAINS(site.run({"replay", "night", "--delay", "2"}).output, "best_gains");
    }

    void anyInstantHasItsFramesItsSettingsAndItsStateInAnyTimeZone() {
        Site site;
        furnish(site);
        site.start(kControl);
        std::vector<std::pair<double, Values>> moments;
        const auto step = [&](float value) {
            const Values out = site.step(Values{value, 1});
            QTest::qSleep(5);
            moments.emplace_back(unixSeconds(), out);
            QTest::qSleep(5);
        };
        const auto setZone = [](const char* zone) {
            zone != nullptr ? qputenv("TZ", zone) : qunsetenv("TZ");
            tzset();
        };
        setZone("HST10");
        for (const double gain : {0.1, 0.2}) { // Two recordings, so several files.
            site.ask("record", {{"folder", "night"}});
            step(0);
            site.set({{"gain", gain}});
            site.ask("close");
            step(1);
            site.ask("open");
            step(2);
            site.ask("record", {{"folder", "off"}});
        }
        setZone(nullptr);
        site.writeText("night/._main_out_20270101T000000.000_000000.fits", "Not FITS.");
        Playback playback{site.file("night")};
        for (const std::size_t moment : {4, 1, 2, 5}) {
            playback.seek(moments[moment].first);
            QCOMPARE(shown(playback, "main_out"), moments[moment].second);
            QCOMPARE(loopOf(playback).closed(), moment % 3 == 1);
            QCOMPARE(loopOf(playback).setting("gain").get<double>(), moment < 3 ? 0.1 : 0.2);
        }
        QCOMPARE(playback.ask({{"command", "image"}, {"loop", "main"}, {"key", "matrix"}, {"index", 1}})["values"],
                 Json::array({0, 2}));
        VERIFY_REFUSED(playback.ask({{"command", "close"}, {"loop", "main"}}), "no commands");
    }

    void aRecordingOfTheFirstReleasePlays() {
        REQUIRE_SAMPLE(night, "released/0.1.0/night");
        Playback playback{night};
        playback.seek(playback.end());
        QVERIFY(loopOf(playback).closed());
        QCOMPARE(loopOf(playback).setting("gain").get<double>(), 0.4);
        QCOMPARE(shown(playback, "ao_out").size(), 121U);
    }

    void aDroppedCubeIsSteppedThroughAndAnyOtherFileIsRefused() {
        Site site;
        site.writeImage("cube.fits", {2, 2, 3}, Values{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
        site.start("");
        Operator user{site.session()};
        user.drop(site.writeText("notes.txt", "Seeing 0.6"));
        user.seeNotice("alarms", "not FITS");
        user.drop(site.file());
        user.seeNotice("alarms", "holds no recording");
        user.drop(site.file("cube.fits"));
        user.seeInMap("replay/map:file", {1, 2, 3, 4});
        QTest::keyClick(user.find<QSlider>("replay/time"), Qt::Key_End);
        user.seeInMap("replay/map:file", {9, 10, 11, 12});
        user.seeText("replay/instant", "frame 2 of 3");
    }
};

[[maybe_unused]] const bool kPlayback = registerSuite<PlaybackTest>("playback");

} // namespace kiloloop::test

#include "playback_test.moc"
