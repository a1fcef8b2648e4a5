#include "image/fits.h"

#include "support/site.h"
#include "support/suite.h"

#include <QRegularExpression>

namespace kiloloop::test {

class FitsTest : public QObject {
    Q_OBJECT

private slots:
    /// Each folder's README has a table of what astropy reads.
    void samplesReadToTheirPublishedValues() {
        REQUIRE_SAMPLE(data, "data");
        const QRegularExpression row{R"(^\| `(.+?)` \| (\d+) \| \((.+?)\) \| .+? \| (\S+) \| (\d+) \| (\S+) \|)",
                                     QRegularExpression::MultilineOption};
        int checked = 0;
        for (const char* folder : {"fits", "ao"}) {
            for (const QRegularExpressionMatch& match :
                 row.globalMatch(qt(readFile(data / folder / "README.md", 1 << 20)))) {
                const auto image = readImage<double>(
                    inspectImage({data / folder / match.captured(1).toStdString(), match.captured(2).toStdString()}));
                QStringList axes = match.captured(3).split(", ");
                std::reverse(axes.begin(), axes.end());
                QCOMPARE(qt(image.shape.text()), axes.join('x'));
                double sum = 0;
                double size = 1e-30;
                for (const double value : image.values) {
                    sum += std::isnan(value) ? 0 : value;
                    size += std::isnan(value) ? 0 : std::abs(value);
                }
                VERIFY_BELOW(std::abs(sum - match.captured(4).toDouble()) / size, 1e-6);
                QCOMPARE(std::ranges::count_if(image.values, [](double value) { return std::isnan(value); }),
                         match.captured(5).toInt());
                QCOMPARE(static_cast<float>(image.values[image.values.size() / 3]), match.captured(6).toFloat());
                ++checked;
            }
        }
        QVERIFY(checked >= 29);
    }

    void ofSeveralImagesTheFirstIsTakenAndThatIsSaid() {
        REQUIRE_SAMPLE(file, "data/fits/test0.fits");
        QCOMPARE(inspectImage({file}).hdu, 1);
        VERIFY_CONTAINS(qt(inspectImage({file}).note), "4 images");
        VERIFY_REFUSED(inspectImage({file, "0"}), "1 (SCI), 2 (SCI), 3 (SCI), 4 (SCI)");
    }

    void everyPixelTypeSurvivesUnderAnyName() {
        const Site site;
        const Values values{0, 1, 2, 100, 127, 5};
        for (int code = 1; code <= static_cast<int>(PixelType::F16); ++code) {
            RawImage image{{3, 2}, static_cast<PixelType>(code)};
            if (isComplex(image.type)) continue;
            encodePixels<float>(values, image.type, image.bytes.data());
            writeFits(site.file("cm[1] é.fits"), image, Overwrite::Allow);
            QCOMPARE(valuesOf(readImage(site.file("cm[1] é.fits"))), values);
        }
    }

    void badFilesAreRefusedByName() {
        const Site site;
        VERIFY_REFUSED(readImage(site.file("absent.fits")), "absent.fits");
        VERIFY_REFUSED(readImage(site.writeText("text.fits", "hello")), "text.fits");
        site.writeImage("short.fits", {100, 100}, Values(10000));
        std::filesystem::resize_file(site.file("short.fits"), 5760);
        VERIFY_REFUSED(readImage(site.file("short.fits")), "short.fits");
    }

    void everyHalfSurvivesTheTripThroughFloat() {
        for (unsigned bits = 0; bits < 0x10000; ++bits) {
            const auto value = static_cast<float>(bitsAs<Half>(static_cast<std::uint16_t>(bits)));
            if (!std::isnan(value)) QCOMPARE(Half{value}.bits, bits);
        }
    }
};

[[maybe_unused]] const bool kFits = registerSuite<FitsTest>("fits");

} // namespace kiloloop::test

#include "fits_test.moc"
