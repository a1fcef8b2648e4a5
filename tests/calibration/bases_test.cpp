#include "calibration/bases/basis_maker.h"
#include "image/image_file.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace kiloloop::test {

class BasesTest : public QObject {
    Q_OBJECT

    static std::span<const float> imageOf(const Image& stack, std::size_t index) {
        const std::size_t size = stack.values.size() / stack.shape.axes().back();
        return std::span{stack.values}.subspan(index * size, size);
    }

    static double departureFromOrthonormal(const Image& stack) {
        double worst = 0;
        for (std::size_t mode = 0; mode < stack.shape.axes().back(); ++mode) {
            Exact products = extracted(stack.values, exact(imageOf(stack, mode)));
            products[mode] -= 1;
            products.push_back(std::reduce(imageOf(stack, mode).begin(), imageOf(stack, mode).end(), 0.0)); // Piston.
            for (const double each : products) worst = std::max(worst, std::abs(each));
        }
        return worst;
    }

    /// The sum of the squared differences between neighbours in x and in y.
    static double roughness(std::span<const float> mode, const Image& mask) {
        double sum = 0;
        for (std::size_t i = mask.shape[0]; i < mode.size(); ++i) {
            for (const std::size_t other : {i - 1, i - mask.shape[0]})
                sum += mask.values[i] * mask.values[other] * std::pow(mode[i] - mode[other], 2);
        }
        return sum;
    }

private slots:
    void everyKindIsCompleteOrthonormalAndLowFirst() {
        Site site;
        const Image mask = roundMask(16);
        site.writeImage("mask.fits", mask.shape, mask.values);
        const auto count = static_cast<std::size_t>(std::ranges::count(mask.values, 1)) - 1;
        for (const QString kind : {"kl", "zernike", "fourier"}) {
            QCOMPARE(
                site.run({"modes", "--actuators", "mask.fits", "--kind", kind, "--out", "m.fits", "--force"}).status,
                0);
            const Image modes = readImage(site.file("m.fits"));
            QCOMPARE(modes.shape, (Shape{16, 16, count}));
            VERIFY_BELOW(departureFromOrthonormal(modes), 1e-5);
            QCOMPARE(imageOf(modes, count - 1)[0], 0);
            std::array<double, 4> ofQuarters{};
            for (std::size_t mode = 0; mode < count; ++mode)
                ofQuarters[4 * mode / count] += roughness(imageOf(modes, mode), mask);
            QVERIFY2(std::ranges::is_sorted(ofQuarters), qPrintable(kind));
            if (kind != "fourier") VERIFY_BELOW(0.99, correlation(imageOf(modes, 0), tipOn(mask)));
        }
        VERIFY_CONTAINS(site.run({"modes", "--actuators", "mask.fits", "--count", "999", "--out", "n.fits"}).errors,
                        "make only");
        site.writeImage("flat.fits", {256}, mask.values);
        VERIFY_CONTAINS(site.run({"modes", "--actuators", "flat.fits", "--out", "n.fits"}).errors,
                        "where the actuators lie");
    }

    void zernikesAreThoseOfTheTextbook() {
        const Image mask = roundMask(31);
        const Image modes =
            makeBasis(StreamFolder{"/"}, {BasisRequest::Kind::Zernike, ImageSource::taken(mask), {}, 10}, {});
        std::map<std::size_t, Values> wanted;
        for (std::size_t i = 0; i < mask.values.size(); ++i) {
            const float x = (static_cast<float>(i % 31) - 15) / 15.5F;
            const float y = (static_cast<float>(i - i % 31) / 31 - 15) / 15.5F;
            const float square = x * x + y * y;
            for (const auto& [mode, value] : {std::pair{1, y},
                                              {2, 2 * square - 1},
                                              {3, x * x - y * y},
                                              {4, x * y},
                                              {5, (3 * square - 2) * x},
                                              {9, 6 * square * (square - 1) + 1}})
                wanted[mode].push_back(mask.values[i] * value);
        }
        for (const auto& [mode, values] : wanted) VERIFY_BELOW(0.99, correlation(imageOf(modes, mode), values));
    }

    void throughInfluenceFunctionsItIsTheSurfacesThatAreOrthonormal() {
        // Actuators at random places, with no grid.
        const Image pupil = roundMask(24);
        const Values places = randomValues(120, 3, 12, 11.5);
        Image influence{{24, 24, 60}};
        for (std::size_t i = 0; i < influence.values.size(); ++i) {
            const std::size_t pixel = i % 576;
            const float x = static_cast<float>(pixel % 24) - places[2 * (i / 576)];
            const float y = static_cast<float>(pixel - pixel % 24) / 24 - places[2 * (i / 576) + 1];
            influence.values[i] = pupil.values[pixel] / (1 + (x * x + y * y) / 30);
        }
        const Image modes = makeBasis(StreamFolder{"/"}, {.influence = ImageSource::taken(influence), .count = 20}, {});
        QCOMPARE(modes.shape, (Shape{60, 20}));
        Image surfaces{{576, 20}};
        for (std::size_t mode = 0; mode < 20; ++mode)
            std::ranges::copy(expanded(influence.values, exact(imageOf(modes, mode))), &surfaces.values[576 * mode]);
        VERIFY_BELOW(departureFromOrthonormal(surfaces), 1e-3);
        const double ofTip = std::hypot(correlation(imageOf(surfaces, 0), tipOn(pupil)),
                                        correlation(imageOf(surfaces, 1), tipOn(pupil)));
        VERIFY_BELOW(0.98, ofTip);
    }
};

[[maybe_unused]] const bool kBasesSuite = registerSuite<BasesTest>("bases");

} // namespace kiloloop::test

#include "bases_test.moc"
