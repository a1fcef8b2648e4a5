#include "image/fits_file.h"
#include "image/image_file.h"
#include "support/site.h"
#include "support/suite.h"

namespace kiloloop::test {

/// What users stored with each release. Run from the project's root.
class ReleasedTest : public QObject {
    Q_OBJECT

    static std::vector<Path> storedFiles(std::string_view extension) {
        std::vector<Path> files;
        for (const Path& file : std::filesystem::recursive_directory_iterator{"tests/released"}) {
            if (file.extension() == extension) files.push_back(std::filesystem::absolute(file));
        }
        return files;
    }

    static void addReleases() {
        QTest::addColumn<QString>("folder");
        for (const Path& folder : std::filesystem::directory_iterator{"tests/released"})
            QTest::newRow(folder.filename().c_str()) << qt(std::filesystem::absolute(folder).string());
    }

private slots:
    void everyImageOpensWhole() {
        const std::vector<Path> files = storedFiles(".fits");
        QCOMPARE(files.size(), 30U);
        for (const Path& file : files) {
            const Image image = readImage(file);
            QVERIFY2(std::ranges::all_of(image.values, [](float value) { return std::isfinite(value); }), file.c_str());
            const FitsFile fits = FitsFile::open(file);
            if (fits.text("STREAM").empty()) continue;
            fits.call(fits_movnam_hdu, BINARY_TBL, std::string{"FRAMES"}.data(), 0);
            QCOMPARE(fits.text("NAXIS2"), std::to_string(image.shape.axes().back()));
        }
    }

    void everyConfigurationLoads() {
        const std::vector<Path> files = storedFiles(".toml");
        QCOMPARE(files.size(), 8U);
        for (const Path& file : files) {
            Site site;
            site.start("");
            const bool ofMirror = file.filename().string().starts_with("dm_");
            if (ofMirror) site.create("mirror", {11, 11});
            site.ask("add", {{"file", qt(file.string())}});

            const QJsonObject loop = site.status(ofMirror ? "dm" : "ao");
            QCOMPARE(loop["settings"].toObject()["stroke"], 4);
            if (ofMirror) continue;
            const Path release = *std::filesystem::relative(file, "tests/released").begin();
            QCOMPARE(static_cast<std::size_t>(loop["modes"].toInt()),
                     readImage("tests/released" / release / "calibration/modes.fits").shape.axes().back());
        }
    }

    void theSavedNightClosesItsLoop_data() { addReleases(); }
    void theSavedNightClosesItsLoop() {
        QFETCH(const QString, folder);
        Site site;
        site.start("");
        site.ask("add", {{"file", folder + "/tonight.toml"}});
        await([&] { return site.status("ao")["frames"].toInt() > 20; }, "frames");
        site.ask("close", {{"loop", "ao"}});
#ifndef KILOLOOP_SANITIZED
        await([&] { return site.ask("status")["simulator"].toObject()["strehl"].toDouble() > 0.4; }, "a sharp star");
#endif
    }

    void theRecordingIsReplayed_data() { addReleases(); }
    void theRecordingIsReplayed() {
        QFETCH(const QString, folder);
        const Outcome outcome = Site{}.run({"replay", folder + "/night", "--delay", "2"});
        VERIFY_CONTAINS(outcome.output + outcome.errors, "best_gains");
    }

    void theResponseIsInverted() {
        const Site site;
        const Path stored = std::filesystem::absolute("tests/released/0.1.0");
        const Outcome outcome = site.run({"invert", qt((stored / "response.fits").string()), "--out", "new"});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.errors));
        QCOMPARE(readImage(site.file("new/matrix.fits")).shape.withoutSlowest(),
                 readImage(stored / "calibration/matrix.fits").shape.withoutSlowest());
    }
};

[[maybe_unused]] const bool kReleased = registerSuite<ReleasedTest>("released");

} // namespace kiloloop::test

#include "released_test.moc"
