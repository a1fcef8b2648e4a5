#include "support/site.h"
#include "support/suite.h"

#include <future>

namespace kiloloop::test {

class SlopesTest : public QObject {
    Q_OBJECT

    /// A grid of 3 by 2, pitch 4, from pixel (1, 2) of 14x10, with a spot of two pixels in the first `lit`.
    static Values spots(std::size_t lit) {
        Values frame(140, 12);
        for (std::size_t lenslet = 0; lenslet < lit; ++lenslet) {
            const std::size_t corner = (2 + lenslet / 3 * 4) * 14 + 1 + lenslet % 3 * 4;
            frame[corner + 14 + lenslet % 3] += 33;
            frame[corner + 28 + lenslet % 3] += 13;
        }
        return frame;
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void centroidsAreThresholdedReferencedAndRejectedInTheDark() {
        Site site;
        site.writeImage("dark.fits", {14, 10}, Values(140, 10));
        site.writeImage("valid.fits", {3, 2}, Values{1, 1, 1, 1, 0, 1});
        site.create("in", {14, 10}, PixelType::U16);
        site.start(mainLoop(
            "slopes",
            "grid = [3, 2]\npitch = 4\norigin = [1, 2]\nthreshold = 5\ndark = 'dark.fits'\nvalid = 'valid.fits'"));
        QCOMPARE(site.step(spots(6)), (Values{-1.5, -0.5, 0.5, -1.5, 0, 0.5, -0.25, -0.25, -0.25, -0.25, 0, -0.25}));
        QCOMPARE(site.step(spots(3)), (Values{-1.5, -0.5, 0.5, 0, 0, 0, -0.25, -0.25, -0.25, 0, 0, 0}));
        site.step(spots(2));
        QCOMPARE(site.status()["rejected"], 1);

        auto taking = std::async(std::launch::async, [&] { site.ask("take", {{"what", "reference"}, {"frames", 3}}); });
        while (taking.wait_for(0s) != std::future_status::ready) site.step(spots(6));
        QCOMPARE(site.step(spots(6)), Values(12, 0));
        VERIFY_REFUSED(site.set({{"pitch", 5}}), "14x10");
    }
};

[[maybe_unused]] const bool kSlopes = registerSuite<SlopesTest>("slopes", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "slopes_test.moc"
