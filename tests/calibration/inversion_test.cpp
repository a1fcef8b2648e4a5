#include "calibration/inverting/inversion.h"
#include "image/fits.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace kiloloop::test {

class InversionTest : public QObject {
    Q_OBJECT

    static QJsonDocument invert(const Site& site, const QStringList& options) {
        const Outcome outcome = site.run(
            QStringList{"invert", "--out", "c", "--force", "--json", "--device", onGpu() ? "gpu0" : "cpu"} + options);
        if (outcome.status != 0) throw Error{outcome.errors.toStdString()};
        return outcome.json();
    }

    static Exact commandFor(const Site& site, const Exact& frame) {
        return expanded(readImage(site.file("c/modes.fits")).values,
                        extracted(readImage(site.file("c/matrix.fits")).values, frame));
    }

    static Values narrowed(const Exact& values) { return {values.begin(), values.end()}; }

private slots:
    void lowOrdersComeFirstAndTheCommandsStayTheSame() {
        Site site;
        const Image mask = roundMask(9);
        site.writeImage("mask.fits", mask.shape, mask.values);
        site.writeImage("r.fits", {20, 10, 81}, randomValues(200UL * 81, 1));
        const Exact frame = exact(randomValues(200, 2));
        invert(site, {"r.fits", "--actuators", "mask.fits", "--order", "singular", "--cut", "0.45"});
        const Exact plain = commandFor(site, frame);
        invert(site, {"r.fits", "--actuators", "mask.fits", "--cut", "0.45"});
        VERIFY_BELOW(relativeError(narrowed(commandFor(site, frame)), plain), 1e-5);

        invert(site, {"r.fits", "--actuators", "mask.fits"});
        const Image modes = readImage(site.file("c/modes.fits"));
        QCOMPARE(modes.shape.withoutSlowest(), mask.shape);
        VERIFY_BELOW(0.99, correlation(std::span{modes.values}.first(81), tipOn(mask)));
        QCOMPARE(modes.header.basisId, readImage(site.file("c/matrix.fits")).header.basisId);
    }

    void aLargeResponseIsInvertedAtEitherPrecision() {
        // Its singular values fall to a thousandth.
        Site site;
        Values response = randomValues(600UL * 2500, 1);
        for (std::size_t i = 0; i < response.size(); ++i)
            response[i] *= std::pow(1e-3F, static_cast<float>(i - i % 2500) / 2500 / 600);
        site.writeImage("r.fits", {2500, 600}, response);
        for (const char* cut : {"0.05", "0"}) {
            const auto kept = static_cast<std::size_t>(invert(site, {"r.fits", "--cut", cut})["modes"].toInt());
            const Image modes = readImage(site.file("c/modes.fits"));
            const Values coefficients = randomValues(kept, 2);
            const Exact frame = expanded(response, expanded(modes.values, exact(coefficients)));
            VERIFY_BELOW(relativeError(coefficients, extracted(readImage(site.file("c/matrix.fits")).values, frame)),
                         2e-4);
            QCOMPARE(kept == 600, cut == std::string_view{"0"});
        }
    }

    void givenModesAreControlledFromEitherKindOfResponse() {
        Site site;
        const Values zonal = randomValues(100UL * 25, 1);
        Values modes = randomValues(25UL * 8, 2);
        std::ranges::transform(std::span{modes}.first(25), modes.begin(), [](float value) { return 1000 * value; });
        Values modal;
        for (std::size_t mode = 0; mode < 8; ++mode)
            std::ranges::copy(expanded(zonal, exact(std::span{modes}.subspan(25 * mode, 25))),
                              std::back_inserter(modal));
        site.writeImage("zonal.fits", {10, 10, 25}, zonal);
        site.writeImage("modal.fits", {10, 10, 8}, modal);
        site.writeImage("m.fits", {5, 5, 8}, modes);
        const Values coefficients{1e-3F, 1, -2, 0, 0.5, 1, 1, 3};
        for (const char* response : {"zonal.fits", "modal.fits"}) {
            invert(site, {response, "--modes", "m.fits"});
            QCOMPARE(valuesOf(readImage(site.file("c/modes.fits"))), modes);
            VERIFY_BELOW(relativeError(coefficients, extracted(readImage(site.file("c/matrix.fits")).values,
                                                               expanded(modal, exact(coefficients)))),
                         1e-5);
        }
        site.writeImage("square.fits", {5, 5, 25}, randomValues(625, 3));
        VERIFY_REFUSED(invert(site, {"zonal.fits", "--modes", "square.fits"}), "--zonal or --modal");
        VERIFY_REFUSED(invert(site, {"modal.fits", "--modes", "square.fits"}), "has 8 images");
    }

    void regularisationHalvesTheModeAtItsSingularValue() {
        Site site;
        site.writeImage("r.fits", {2, 2}, Values{5, 0, 0, 1});
        invert(site, {"r.fits", "--regularize", "0.2"});
        VERIFY_BELOW(relativeError(narrowed(commandFor(site, {5, 1})), {25.0 / 26, 0.5}), 1e-6);
    }

    void masksAreFoundAndTheEdgeIsSlaved() {
        Site site;
        Values response = randomValues(100UL * 49, 1);
        for (std::size_t i = 0; i < response.size(); ++i) {
            const std::size_t cell = i / 100;
            const bool inner = cell % 7 >= 2 && cell % 7 <= 4 && cell / 7 >= 2 && cell / 7 <= 4;
            response[i] *= inner && i % 100 < 30 ? 1 : 0.02F;
        }
        site.writeImage("r.fits", {100, 49}, response);
        site.writeImage("all.fits", {7, 7}, Values(49, 1));
        site.run({"modes", "--actuators", "all.fits", "--count", "5", "--out", "m.fits"});
        const QJsonDocument found =
            invert(site, {"r.fits", "--mask", "auto", "--actuators", "auto", "--modes", "m.fits", "--slave"});
        QCOMPARE(std::tuple(found["pixels"].toInt(), found["actuators"].toInt(), found["slaved"].toInt()),
                 std::tuple(30, 9, 16));
        const Values mode = valuesOf(readImage(site.file("c/modes.fits")));
        QCOMPARE(std::tuple(mode[0], mode[8], mode[10]), std::tuple(0.0F, mode[16], mode[17]));
        VERIFY_REFUSED(invert(site, {"r.fits", "--actuators", "auto", "--slave"}), "where the actuators lie");
    }

    void onKalaoAGivenBasisKeepsATip() {
        REQUIRE_SAMPLE(data, "data/ao/kalao");
        Site site;
        const auto file = [&](const char* name) { return qt((data / name).string()); };
        const Values tip = tipOn(readImage(data / "DMmaskCTRL.fits"));
        const Exact frame = expanded(readImage(data / "respM.fits").values, exact(tip));
        site.run({"modes", "--actuators", file("DMmaskCTRL.fits"), "--out", "kl.fits"});
        const auto corrected = [&](const QStringList& options) {
            invert(site, QStringList{file("respM.fits"), "--mask", file("WFSmask.fits")} + options);
            return extracted(tip, commandFor(site, frame))[0] / sumOfSquares(tip);
        };
        VERIFY_BELOW(corrected({"--actuators", file("DMmaskCTRL.fits")}), 0.75);
        VERIFY_BELOW(0.99, corrected({"--actuators", file("DMmaskCTRL.fits"), "--modes", "kl.fits", "--slave"}));
        VERIFY_BELOW(0.95, corrected({"--actuators", "auto", "--modes", "kl.fits", "--slave", "--regularize", "0.05"}));
    }

    void aFolderThatCannotBeMadeIsRefusedBeforeAnythingIsRead() {
        Site site;
        site.writeText("file", "");
        const Outcome outcome = site.run({"invert", "absent.fits", "--out", "file/c"});
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.errors, "is not a folder");
    }
};

[[maybe_unused]] const bool kInversionSuite = registerSuite<InversionTest>("inversion", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "inversion_test.moc"
