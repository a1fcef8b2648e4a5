#include "image/image_file.h"

#include "support/site.h"
#include "support/spots.h"
#include "support/suite.h"

#include <fmt/format.h>
#include <future>

namespace kiloloop::test {

class ShackHartmannTest : public QObject {
    Q_OBJECT

    static Values prepare(Site& site, const SpotCamera& camera) {
        Values matrix = randomValues(7 * (2 * camera.subapertures()), 1, 0.02F);
        site.writeImage("cm.fits", {2 * camera.subapertures(), 7}, matrix);
        site.create("in", {camera.width, camera.height}, PixelType::U16);
        return matrix;
    }

private slots:
    void initTestCase_data() { addPlacements(); }

    void fractionalCentroidsAreReferencedAndMultipliedInEitherLayout() {
        for (const bool sideBySide : {false, true}) {
            Site site;
            const SpotCamera camera{.sideBySide = sideBySide};
            const Shape shape = sideBySide ? Shape{10, 4} : Shape{5, 8};
            const Values matrix = prepare(site, camera);
            const Values reference = randomValues(40, 2, 0.3F);
            site.writeImage("reference.fits", shape, reference);
            site.start(mainLoop("extract", "matrix = 'cm.fits'\nreference = 'reference.fits'\n" + camera.keys()));
            const Values frame = camera.frame(3);
            Exact slopes = camera.slopes(frame);
            for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] -= reference[i];
            VERIFY_BELOW(relativeError(site.step(frame), extracted(matrix, slopes)), 1e-5);
            VERIFY_BELOW(relativeError(site.read("main_slopes"), slopes), 1e-5);
        }
    }

    void anyGeometryGivesTheExactCentroids() {
        for (unsigned seed = 0; seed < 6; ++seed) {
            Site site;
            const std::size_t columns = 1 + 7 * seed;
            const double pitch = 9.4 - seed;
            const SpotCamera camera{.width = static_cast<std::size_t>(pitch * static_cast<double>(columns)) + 3,
                                    .height = static_cast<std::size_t>(2 * pitch) + 2,
                                    .columns = columns,
                                    .rows = 2,
                                    .pitch = pitch,
                                    .originX = 1.33,
                                    .originY = 0.57};
            const Values matrix = prepare(site, camera);
            site.start(mainLoop("extract", "matrix = 'cm.fits'\n" + camera.keys()));
            const Values frame = camera.frame(seed);
            VERIFY_BELOW(relativeError(site.step(frame), extracted(matrix, camera.slopes(frame))), 1e-4);
        }
    }

    void aValidMapIsGivenOnceOrForXAndY() {
        Site site;
        const SpotCamera camera{.sideBySide = true};
        const Values matrix = prepare(site, camera);
        Values once(20, 1);
        once[6] = 0;
        Values twice(40, 1);
        twice[11] = twice[16] = 0;
        site.writeImage("once.fits", {5, 4}, once);
        site.writeImage("twice.fits", {10, 4}, twice);
        site.start(mainLoop("extract", "matrix = 'cm.fits'\n" + camera.keys()));
        const Values frame = camera.frame(3);
        Exact slopes = camera.slopes(frame);
        slopes[11] = slopes[16] = 0;
        for (const char* valid : {"once.fits", "twice.fits"}) {
            site.set({{"valid", valid}});
            VERIFY_BELOW(relativeError(site.step(frame), extracted(matrix, slopes)), 1e-5);
        }
    }

    void bandsGiveTheSameCentroids() {
        Site site;
        const SpotCamera camera;
        const Values matrix = prepare(site, camera);
        site.create("in", {36, 7}, PixelType::U16, 4).publish<float>(Values(252, 0));
        site.start(mainLoop("extract", "matrix = 'cm.fits'\nbands = 4\n" + camera.keys()));
        const Values frame = camera.frame(3);
        const auto send = [&](std::size_t first) {
            for (std::size_t band = first; band < 4; ++band)
                site["in"].publish(std::span{frame}.subspan(252 * band, 252));
        };
        send(1);
        VERIFY_BELOW(relativeError(site.stepBy([&] { send(0); }), extracted(matrix, camera.slopes(frame))), 1e-5);
    }

    void oneLoopIntegratesSpotsAndHoldsWhenTheStarIsLost() {
        Site site;
        const SpotCamera camera;
        const Values matrix = prepare(site, camera);
        site.start(mainLoop("control", "matrix = 'cm.fits'\nstroke = 5\nstale_seconds = 100\n" + camera.keys()));
        for (unsigned seed = 0; seed < 20; ++seed) site.step(camera.frame(seed));
        site.ask("close");
        Exact command(7, 0);
        for (unsigned seed = 20; seed < 30; ++seed) {
            const Values frame = camera.frame(seed);
            const Exact residual = extracted(matrix, camera.slopes(frame));
            for (std::size_t i = 0; i < command.size(); ++i) command[i] = 0.99 * command[i] - 0.3 * residual[i];
            VERIFY_BELOW(relativeError(site.step(frame), command), 1e-4);
        }
        const Values held = site.read("out");
        for (unsigned seed = 30; seed < 60; ++seed) QCOMPARE(site.step(camera.frame(seed, 0)), held);
        site.awaitEvent("flux");
        QCOMPARE(site.status()["closed"], false);
    }

    void aReferenceIsTakenInSlopes() {
        Site site;
        const SpotCamera camera;
        prepare(site, camera);
        site.start(mainLoop("extract", "matrix = 'cm.fits'\n" + camera.keys()));
        const Values frame = camera.frame(3);
        auto taking = std::async(std::launch::async, [&] { site.ask("take", {{"what", "reference"}, {"frames", 3}}); });
        while (taking.wait_for(0s) != std::future_status::ready) site.step(frame);
        taking.get();
        for (const float value : site.step(frame)) VERIFY_BELOW(std::abs(value), 1e-6);
    }

    void lensletsOffTheCameraAndAMatrixOfOtherSlopesAreRefused() {
        Site site;
        const SpotCamera camera;
        prepare(site, camera);
        site.start(mainLoop("extract", "matrix = 'cm.fits'\n" + camera.keys()));
        VERIFY_REFUSED(site.set({{"pitch", 7.2}}), "36x28");
        VERIFY_REFUSED(site.set({{"grid", QJsonArray{4, 4}}}), "'grid'");
    }

    void kalaosMatrixAndMaskWorkAsTheyAre() {
        REQUIRE_SAMPLE(folder, "data/ao/kalao");
        Site site;
        const SpotCamera camera{64, 64, 11, 11, 5.7, 0.42, 0.42, 130, true};
        site.create("in", {64, 64}, PixelType::U16);
        const std::string keys =
            fmt::format("matrix = '{0}/respM.fits'\nvalid = '{0}/WFSmask.fits'\n", folder.string());
        site.start(mainLoop("extract", keys + camera.keys()));
        const Values frame = camera.frame(3);
        const Values mask = valuesOf(readImage(folder / "WFSmask.fits"));
        Exact slopes = camera.slopes(frame);
        for (std::size_t i = 0; i < slopes.size(); ++i) slopes[i] *= mask[i];
        VERIFY_BELOW(relativeError(site.step(frame), extracted(valuesOf(readImage(folder / "respM.fits")), slopes)),
                     1e-5);
    }
};

[[maybe_unused]] const bool kShackHartmann = registerSuite<ShackHartmannTest>("shack_hartmann", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "shack_hartmann_test.moc"
