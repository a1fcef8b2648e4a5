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

private slots:
    void everyImageOpensWhole() {
        const std::vector<Path> files = storedFiles(".fits");
        QCOMPARE(files.size(), 9U);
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
        QCOMPARE(files.size(), 2U);
        for (const Path& file : files) {
            Site site;
            site.start("");
            site.ask("add", {{"file", qt(file.string())}});
            const QJsonValue settings = site.status("ao")["settings"];
            QCOMPARE(settings["stroke"], 4);
            QCOMPARE(static_cast<std::size_t>(site.status("ao")["modes"].toInt()),
                     readImage("tests/released/0.1.0/calibration/modes.fits").shape.axes().back());
        }
    }

    void theSavedNightClosesItsLoop() {
        Site site;
        site.start("");
        site.ask("add", {{"file", qt(std::filesystem::absolute("tests/released/0.1.0/tonight.toml").string())}});
        await([&] { return site.status("ao")["frames"].toInt() > 20; }, "frames");
        site.ask("close", {{"loop", "ao"}});
#ifndef KILOLOOP_SANITIZED
        await([&] { return site.ask("status")["simulator"].toObject()["strehl"].toDouble() > 0.4; }, "a sharp star");
#endif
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
