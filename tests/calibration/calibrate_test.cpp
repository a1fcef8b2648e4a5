#include "image/image_file.h"
#include "support/live_bench.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace kiloloop::test {

class CalibrateTest : public QObject {
    Q_OBJECT

    static std::string uncalibrated(std::string_view keys = "") {
        return mainLoop("control", fmt::format("stroke = 2\nstale_seconds = 100\n{}", keys));
    }

    /// Closes the loop on an aberration that its modes can make, and waits until a tenth of that is left.
    static void closeOnAnAberration(Site& site, LiveBench& bench, const char* folder, float size) {
        const Image modes = readImage(site.file(folder) / "modes.fits");
        Values coefficients = randomValues(10, 5, size);
        coefficients.resize(modes.shape.axes().back());
        const Exact aberration = expanded(modes.values, exact(coefficients));
        site.ask("close");
        bench.change(
            [&](auto& optics) { std::ranges::transform(aberration, optics.aberration.begin(), std::negate{}); });
        await([&] { return relativeError(site.read("out"), aberration) < 0.1; }, "the correction");
        QVERIFY(site.status()["closed"].toBool());
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void aLoopWithNoMatrixIsCalibratedAndItsFolderRestoresIt() {
        Site site;
        LiveBench bench{site, {.impulse = {0, 0.5, 0.5}}};
        site.launch(uncalibrated("active_modes = 99"));
        VERIFY_REFUSED(site.ask("close"), "no 'matrix' yet");
        site.set({{"gain", 0.2}});
        const Outcome outcome = site.run({"calibrate", "main", "--amplitude", "0.2", "--out", "a <b>", "--json"});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.errors));
        VERIFY_CONTAINS(outcome.errors, "no longer set: active_modes");
        VERIFY_BELOW(std::abs(site.status()["settings"].toObject()["delay"].toDouble() - 2.5), 0.1);
        QCOMPARE(outcome.json()["readback"].toArray().size(), 6);
        QCOMPARE(site.read("out"), Values(16));
        QVERIFY(qt(readFile(site.file("a <b>/report.html"), 1 << 22)).count("<svg") >= 12);
        VERIFY_CONTAINS(site.run({"calibrate", "main", "--amplitude", "0.2", "--out", "a <b>"}).errors,
                        "already exists");

        site.ask("remove");
        std::filesystem::rename(site.file("a <b>"), site.file("moved"));
        site.ask("add", {{"file", "moved/loop.toml"}});
        closeOnAnAberration(site, bench, "moved", 0.3F);
        VERIFY_CONTAINS(site.run({"calibrate", "main", "--amplitude", "0.2", "--out", "b"}).errors, "closed");
        VERIFY_REFUSED(site.set({{"matrix", "none"}}), "cannot do without");
    }

    void cancelledOrFailedItLeavesTheMirrorAndTheLoopAsTheyWere() {
        Site site;
        LiveBench bench{site, {}};
        site.writeImage("cm.fits", {12, 12, 16}, bench.response());
        site.launch(uncalibrated("matrix = 'cm.fits'"));
        const Values rest = randomValues(16, 1, 0.5);
        site["out"].publish<float>(rest);
        const QJsonValue before = site.status()["settings"];
        const std::vector<std::pair<std::function<void(QProcess&)>, const char*>> troubles{
            {[](QProcess& process) { process.terminate(); }, "Cancelled"},
            {[&](QProcess&) {
                 VERIFY_REFUSED(site.ask("close"), "being measured");
                 site.ask("open", {{"loop", QJsonValue::Null}});
                 QCOMPARE(site.read("out"), rest);
             },
             "Cancelled"},
            {[&](QProcess&) { bench.change([](auto& optics) { optics.brightness = 0.5; }); }, "drifted"}};
        for (const auto& [trouble, words] : troubles) {
            const auto process =
                site.spawn({"calibrate", "main", "--amplitude", "0.2", "--frames", "60", "--delay", "2", "--out", "c"});
            await([&] { return site.status()["job"].toObject()["doing"] == "Poking"; }, "the pokes");
            trouble(*process);
            const Outcome outcome = Site::finish(*process);
            QCOMPARE(outcome.status, 1);
            VERIFY_CONTAINS(outcome.errors, words);
            QCOMPARE(site.read("out"), rest);
            QCOMPARE(site.status()["settings"], before);
            QVERIFY(!std::filesystem::exists(site.file("c")));
        }
    }

    void itMeasuresThroughSeveralSensorsAsTheLoopSeesThem() {
        Site site;
        LiveBench bench{site, {}};
        site.writeImage("pick.fits", {144, 5}, randomValues(720, 3));
        site.launch(
            "[[loop]]\nkind = 'extract'\ninput = 'in'\noutput = 'second'\nmatrix = 'pick.fits'\ndevices = 'cpu'\n"
            "[[loop]]\nname = 'main'\nkind = 'control'\noutput = 'out'\nstroke = 2\nstale_seconds = 100\ndevices = "
            "'cpu'\n"
            "[[loop.sensor]]\ninput = 'in'\nalpha = 3\n[[loop.sensor]]\ninput = 'second'");
        QCOMPARE(
            site.run({"measure", "--loop", "main", "--amplitude", "0.2", "--delay", "4", "--out", "r.fits"}).status, 0);
        const Image response = readImage(site.file("r.fits"));
        QCOMPARE(response.shape, (Shape{149, 16}));
        Exact wanted = exact(std::span{bench.response()}.first(144));
        const Exact second = extracted(randomValues(720, 3), wanted);
        for (double& value : wanted) value *= 3;
        wanted.insert(wanted.end(), second.begin(), second.end());
        VERIFY_BELOW(relativeError(std::span{response.values}.first(149), wanted), 0.1);
        QCOMPARE(site.run({"calibrate", "main", "--amplitude", "0.2", "--delay", "3", "--settling", "4", "--kind",
                           "zernike", "--out", "c"})
                     .status,
                 0);
        closeOnAnAberration(site, bench, "c", 0.3F);
    }

    void ao3kGoesFromSixteenBitFramesToAClosedLoop() {
        REQUIRE_SAMPLE(data, "data/ao/ao3k-nirpyr");
        if (kSanitized) QSKIP("Its frames take too long under a sanitizer.");
        Site site;
        const auto valuesIn = [&](const char* name) { return valuesOf(readImage(data / name)); };
        LiveBench bench{site,
                        {.sensor = {160, 160},
                         .mirror = {188},
                         .type = PixelType::U16,
                         .response = valuesIn("respM.fits.fz"),
                         .light = valuesIn("wfsref.fits"),
                         .bias = valuesIn("wfsdark.fits"),
                         .noise = 10,
                         .brightness = 0}};
        site.start(uncalibrated("normalize = true"));
        site.ask("take", {{"what", "dark"}});
        bench.change([](auto& optics) { optics.brightness = 3e7F; });
        const QJsonObject answer = site.ask(
            "calibrate",
            {{"amplitude", 0.01}, {"out", "c"}, {"influence", qt((data / "influ_sim.fits").string())}, {"count", 100}});
        QVERIFY(answer["took_reference"].toBool());
        QCOMPARE(answer["modes"], 100);
        closeOnAnAberration(site, bench, "c", 0.1F);
    }
};

[[maybe_unused]] const bool kCalibrateSuite = registerSuite<CalibrateTest>("calibrate", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "calibrate_test.moc"
