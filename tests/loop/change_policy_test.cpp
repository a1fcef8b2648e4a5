#include "image/fits.h"
#include "support/optical_bench.h"
#include "support/suite.h"

namespace kiloloop::test {

class ChangePolicyTest : public QObject {
    Q_OBJECT

    /// A copy with no header of ours, as another program would write it, with its first `images` scaled.
    static void copyScaled(const Site& site, const char* from, const char* to, float factor = 1,
                           std::size_t images = 1000) {
        const Image image = readImage(site.file(from));
        Values values = valuesOf(image);
        const std::size_t count = std::min(values.size(), images * image.shape.withoutSlowest().elements());
        for (float& value : std::span{values}.first(count)) value *= factor;
        site.writeImage(to, image.shape, values);
    }

    static void publish(Site& site, const char* stream, const char* file) {
        const Image image = readImage(site.file(file));
        (site.streams().has(stream) ? site[stream] : site.create(stream, image.shape)).publish<float>(image.values);
    }

    static void verifyCorrects(OpticalBench& bench) {
        bench.step(120);
        QVERIFY2(bench.closed(), qPrintable(bench.reason()));
        VERIFY_BELOW(bench.residualRms(), 0.05);
    }

private slots:
    void initTestCase_data() { addPlacements(); }

    void whatWouldThrowTheMirrorAboutIsRefusedWithTheReason() {
        OpticalBench bench;
        Site& site = bench.site;
        bench.invert("again", 0.3);
        copyScaled(site, "again/matrix.fits", "foreign.fits");
        copyScaled(site, "again/modes.fits", "foreign_modes.fits");
        copyScaled(site, "cal/matrix.fits", "flipped.fits", -1, 1);
        copyScaled(site, "cal/matrix.fits", "strong.fits", 10);
        site.writeImage("gains.fits", {25}, randomValues(25, 1, 1, 0.5));
        site.writeImage("tenfold.fits", {20, 20}, Values(400, 10));
        site.writeImage("wild.fits", {20, 20}, randomValues(400, 1, 5000, 5000));
        site.writeImage("far.fits", {25}, Values(25, 0.9F));
        site.writeImage("railed.fits", {25}, Values(25, 2));
        bench.start();
        bench.close();
        const std::vector<std::pair<QJsonObject, const char*>> changes{
            {{{"gain", 4}}, "past the 'max_gain' of 1"},
            {{{"gain", 0.7}, {"delay", 3}}, "past the 'max_gain' of 0.618"},
            {{{"gain", -0.3}}, "change its sign"},
            {{{"modal_gains", "gains.fits"}}, "change its sign"},
            {{{"normalize", true}}, "'normalize' would change the units"},
            {{{"normalize_modes", true}}, "units"},
            {{{"alpha", -1}}, "units"},
            {{{"beta", 1}}, "units"},
            {{{"pixel_gain", "tenfold.fits"}}, "units"},
            {{{"reference", "wild.fits"}}, "beyond its stroke"},
            {{{"dark", "wild.fits"}}, "beyond its stroke"},
            {{{"offset", "railed.fits"}}, "beyond the stroke"},
            {{{"offset", "far.fits"}}, "at once"},
            {{{"matrix", "again/matrix.fits"}}, "headers"},
            {{{"matrix", "foreign.fits"}}, "other modes"},
            {{{"matrix", "foreign.fits"}, {"modes", "cal/modes.fits"}}, "other modes"},
            {{{"matrix", "cal/matrix.fits"}, {"modes", "foreign_modes.fits"}}, "another 'matrix'"},
            {{{"matrix", "flipped.fits"}}, "Image 0"},
            {{{"matrix", "strong.fits"}}, "larger matrix"}};
        for (const auto& change : changes) VERIFY_REFUSED(site.set(change.first), change.second);
        site.set({{"gain", 0}});
        VERIFY_REFUSED(site.set({{"gain", -0.3}}), "change its sign");
        site.set({{"gain", 0.3}});
        verifyCorrects(bench);
    }

    void betterCalibrationsGoInAndAForcedChangeCanBeUndone() {
        OpticalBench bench;
        Site& site = bench.site;
        bench.invert("again", 0.3);
        copyScaled(site, "cal/matrix.fits", "stronger.fits", 1.2F);
        copyScaled(site, "reference.fits", "brighter.fits", 1.05F);
        bench.start();
        bench.close();
        for (const QJsonObject& change : {QJsonObject{{"matrix", "stronger.fits"}},
                                          {{"reference", "brighter.fits"}},
                                          {{"matrix", "again/matrix.fits"}, {"modes", "again/modes.fits"}},
                                          {{"gain", 0.6}}}) {
            site.set(change);
            verifyCorrects(bench);
        }
        const QJsonObject answer = site.ask("set", {{"values", QJsonObject{{"alpha", 1.01}}}, {"force", true}});
        VERIFY_CONTAINS(answer["warnings"][0].toString(), "Forced");
        site.ask("undo");
        VERIFY_REFUSED(site.ask("undo"), "units");
    }

    void aPairThatItsHeadersShowToBeNoneCannotBeClosedOn() {
        OpticalBench bench;
        bench.invert("again", 0.3);
        bench.start();
        bench.site.set({{"matrix", "again/matrix.fits"}});
        VERIFY_REFUSED(bench.site.ask("close"), "headers");
        bench.site.set({{"modes", "again/modes.fits"}});
        bench.close();
    }

    void onStreamsAMatrixAndItsModesWaitForEachOther() {
        using Order = std::array<const char*, 2>;
        for (const Order& order : {Order{"matrix", "modes"}, Order{"modes", "matrix"}}) {
            OpticalBench bench;
            Site& site = bench.site;
            bench.invert("again", 0.3);
            const auto load = [&](const std::string& folder, const char* half) {
                publish(site, half, (folder + '/' + half + ".fits").c_str());
            };
            for (const char* half : order) load("cal", half);
            bench.start("matrix = 'stream:matrix'\nmodes = 'stream:modes'");
            bench.close();
            load("again", order[0]);
            site.awaitEvent("waits for its");
            verifyCorrects(bench);
            load("again", order[1]);
            site.awaitEvent("Swapped in a new frame of 'matrix' (stream:matrix) and 'modes'");
            verifyCorrects(bench);

            site.ask("open");
            load("cal", order[0]);
            await([&] { return site.events().count("Swapped in") == 2; }, "the first half");
            VERIFY_REFUSED(site.ask("close"), "the other has not");
            load("cal", order[1]);
            await([&] { return site.events().count("Swapped in") == 3; }, "the second half");
            bench.close();
        }
    }

    void framesOfFollowedGainsAndOffsetsAreJudgedToo() {
        OpticalBench bench;
        Site& site = bench.site;
        site.create("gains", {25}).publish<float>(Values(25, 1));
        site.create("flat", {25}).publish<float>(Values(25));
        bench.start("modal_gains = 'stream:gains'\noffset = 'stream:flat'");
        bench.close();
        site["gains"].publish<float>(Values(25, -1));
        site.awaitEvent("change its sign");
        site["gains"].publish<float>(Values(25, 20));
        site.awaitEvent("max_gain");
        site["flat"].publish<float>(Values(25, 50));
        verifyCorrects(bench);
        site.awaitEvent("Refused a frame of 'offset'");
        VERIFY_REFUSED(site.ask("gains", {{"gains", site.ask("gains")["gains"]}}), "is followed");
        const QJsonObject answer = site.ask("gains", {{"gains", site.ask("gains")["gains"]}, {"force", true}});
        VERIFY_CONTAINS(answer["warnings"][0].toString(), "no longer followed");
    }

    void undoTakesBackTheOperatorsChangeAndNotAStreamsFrame() {
        OpticalBench bench;
        Site& site = bench.site;
        site.create("gains", {25}).publish<float>(Values(25, 1));
        bench.start("modal_gains = 'stream:gains'");
        site.set({{"gain", 0.7}});
        site["gains"].publish<float>(Values(25, 0.5));
        site.awaitEvent("Swapped in");
        VERIFY_CONTAINS(site.ask("undo")["message"].toString(), "gain = 0.7");
        QCOMPARE(site.status()["settings"].toObject()["gain"], 0.3);
        QCOMPARE(site.ask("gains")["gains"].toArray()[0], 0.5);
    }

    void theLoopThatFeedsAClosedOneIsHeldToThePolicy() {
        OpticalBench bench{{.sensor = BenchDesign::Sensor::Shack, .side = 6}};
        bench.start();
        bench.close();
        const auto setAhead = [&](const QJsonObject& values) {
            bench.site.ask("set", {{"loop", "wfs"}, {"values", values}});
        };
        VERIFY_REFUSED(setAhead({{"alpha", -1}}), "Loop \"main\", which depends on this one, is closed");
        setAhead({{"threshold", 6}});
        bench.site.ask("open");
        setAhead({{"alpha", -1}});
    }
};

[[maybe_unused]] const bool kChangePolicy = registerSuite<ChangePolicyTest>("change_policy", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "change_policy_test.moc"
