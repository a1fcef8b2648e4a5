#include "image/fits.h"
#include "support/live_bench.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace kiloloop::test {

class HeadersTest : public QObject {
    Q_OBJECT

    /// A 16-bit camera with a bias, and its files as the commands make them.
    struct Bench : Site {
        Bench() {
            live.change([](auto& optics) { optics.brightness = 0; });
            save("dark.fits");
            live.change([](auto& optics) { optics.brightness = 1; });
            save("early.fits");
            save("reference.fits --dark dark.fits --normalize");
            writeImage("foreign.fits", {12, 12, 16}, live.response());
        }

        void save(const QString& words) const { run(QStringList{"save", "in", "--average", "20"} + words.split(' ')); }

        void calibrate(const QString& folder, const QString& options) const {
            run(QString{"measure --mirror out --sensor in --amplitude 0.1 --delay 3 --out r.fits --force %1"}
                    .arg(options)
                    .split(' '));
            run({"invert", "r.fits", "--out", folder, "--order", "singular"});
        }

        void startWith(std::string_view keys) { start(mainLoop("control", fmt::format("stroke = 1\n{}", keys))); }

        LiveBench live{*this,
                       {.type = PixelType::U16,
                        .response = randomValues(144UL * 16, 1, 300),
                        .light = randomValues(144, 2, 500, 1500),
                        .bias = Values(144, 200),
                        .noise = 3}};
    };

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void aLoopRefusesFilesThatWereMadeOtherwiseThanItRuns() {
        Bench bench;
        bench.calibrate("norm", "--dark dark.fits --normalize");
        bench.calibrate("raw", "--dark dark.fits");
        for (const auto& [keys, words] : std::initializer_list<std::pair<const char*, const char*>>{
                 {"matrix = 'norm/matrix.fits'\ndark = 'dark.fits'", "measured with normalisation"},
                 {"matrix = 'raw/matrix.fits'\nnormalize = true", "measured without normalisation"},
                 {"matrix = 'norm/matrix.fits'\nnormalize = true", "measured with a dark"},
                 {"matrix = 'foreign.fits'\ndark = 'dark.fits'\nreference = 'early.fits'", "before the 'dark'"},
                 {"matrix = 'foreign.fits'\nnormalize = true\nreference = 'reference.fits'", "the loop has none"},
                 {"matrix = 'foreign.fits'\ndark = 'dark.fits'\nreference = 'reference.fits'",
                  "taken with normalisation"},
                 {"matrix = 'foreign.fits'\ndark = 'reference.fits'", "of the kind \"reference\""},
                 {"matrix = 'r.fits'", "of the kind \"response\""}}) {
            VERIFY_REFUSED(bench.startWith(keys), words);
        }
        bench.startWith("matrix = 'norm/matrix.fits'\nmodes = 'norm/modes.fits'\ndark = 'dark.fits'\nreference = "
                        "'reference.fits'\nnormalize = true");
        const Provenance header = readImage(bench.file("norm/matrix.fits")).header;
        VERIFY_BELOW(std::abs(header.sensors.at(0).flux.value_or(0) / (144 * 1500) - 1), 0.1);
        QVERIFY(header.date.starts_with("20"));

        // The matrix's delay sets the limit on the gain.
        bench.ask("close");
        VERIFY_REFUSED(bench.set({{"gain", 0.7}}), "'max_gain' of 0.618");
        bench.ask("open");

        // Gains keep their basis, also through a saved file.
        bench.ask("gains",
                  {{"gains", QJsonArray::fromVariantList(QVariantList(bench.status()["modes"].toInt(), 0.5))}});
        bench.ask("save", {{"file", "night.toml"}});
        bench.set({{"modal_gains", "night-main-modal_gains.fits"}});
        QJsonObject other{
            {"matrix", "raw/matrix.fits"}, {"modes", "raw/modes.fits"}, {"normalize", false}, {"reference", "none"}};
        VERIFY_REFUSED(bench.set(other), "made for another basis");
        other["modal_gains"] = "none";
        bench.set(other);
    }

    void aReferenceTakenInTheWrongOrderKeepsTheLoopOpenUntilItIsTakenAgain() {
        Bench bench;
        bench.startWith("matrix = 'foreign.fits'\nnormalize_modes = true");
        const auto take = [&](const char* what) { return bench.ask("take", {{"what", what}, {"frames", 10}}); };
        take("reference");
        bench.live.change([](auto& optics) { optics.brightness = 0; });
        VERIFY_CONTAINS(take("dark")["warnings"].toArray()[0].toString(), "before the 'dark'");
        bench.live.change([](auto& optics) { optics.brightness = 1; });
        VERIFY_REFUSED(bench.ask("close"), "before the 'dark'");
        bench.set({{"alpha", 2}});
        VERIFY_REFUSED(take("reference"), "Set 'beta' to -2");
        bench.set({{"alpha", 1}});
        take("reference");
        bench.ask("close");
    }
};

[[maybe_unused]] const bool kHeadersSuite = registerSuite<HeadersTest>("headers");

} // namespace kiloloop::test

#include "headers_test.moc"
