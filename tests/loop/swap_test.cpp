#include "support/site.h"
#include "support/suite.h"

#include <future>

namespace kiloloop::test {

class SwapTest : public QObject {
    Q_OBJECT

    static void startIdentity(Site& site, std::string_view more = {}) {
        site.writeImage("cm.fits", {2, 2}, Values{1, 0, 0, 1});
        site.create("in", {2});
        site.start(mainLoop("extract", "matrix = 'cm.fits'\n" + std::string{more}));
    }

    /// Feeds the frames in turn until the take has ended.
    static void take(Site& site, const char* what, const std::vector<Values>& frames) {
        auto taking = std::async(std::launch::async, [&] { site.ask("take", {{"what", what}, {"frames", 4}}); });
        for (std::size_t i = 0; taking.wait_for(0s) != std::future_status::ready; ++i)
            site.step(frames[i % frames.size()]);
        taking.get();
    }

private slots:
    void initTestCase_data() { addPlacements(); }

    void throughManySwapsEveryInputGetsOneSetsWholeResult() {
        QFETCH_GLOBAL(const QByteArray, placement);
        const int swaps = placement.contains("[") || placement.contains("cublas") ? 100 : 1000;
        constexpr std::size_t kPixels = 2100;
        Site site;
        const Values frame = randomValues(kPixels, 9);
        std::vector<Exact> answers;
        for (const std::string name : {"a", "b"}) {
            const Values matrix = randomValues(24 * kPixels, answers.size());
            const Values reference = randomValues(kPixels, 5 + answers.size());
            site.writeImage(name + ".fits", {kPixels, 24}, matrix);
            site.writeImage(name + "_ref.fits", {kPixels}, reference);
            Exact vector = exact(frame);
            for (std::size_t i = 0; i < kPixels; ++i) vector[i] -= reference[i];
            answers.push_back(extracted(matrix, vector));
        }
        site.create("in", {kPixels});
        site.start(mainLoop("extract", "matrix = 'a.fits'\nreference = 'a_ref.fits'"));
        auto swapping = std::async(std::launch::async, [&] {
            for (int swap = 0; swap < swaps; ++swap) {
                const QString name = swap % 2 == 0 ? "b" : "a";
                site.set({{"matrix", name + ".fits"}, {"reference", name + "_ref.fits"}});
            }
        });
        std::array<int, 2> seen{};
        while (swapping.wait_for(0s) != std::future_status::ready) {
            const Values output = site.step(frame);
            const std::size_t which = relativeError(output, answers[0]) < 1e-5 ? 0 : 1;
            VERIFY_BELOW(relativeError(output, answers[which]), 1e-5);
            ++seen[which];
        }
        swapping.get();
        QVERIFY(seen[0] > 0 && seen[1] > 0);
        QCOMPARE(site.count("out"), site.count("in"));
    }

    void aWrongSetIsRefusedWholeAndTheOldOneRunsOn() {
        Site site;
        startIdentity(site);
        site.writeImage("wide.fits", {3, 2}, Values(6, 1));
        site.writeImage("tall.fits", {2, 3}, Values(6, 1));
        site.writeImage("nan.fits", {2, 2}, Values{1, 0, NAN, 1});
        VERIFY_REFUSED(site.set({{"alpha", 5}, {"matrix", "wide.fits"}}), "3x2");
        VERIFY_REFUSED(site.set({{"matrix", "tall.fits"}}), "never replaces an output");
        VERIFY_REFUSED(site.set({{"matrix", "nan.fits"}}), "NaN at element 0 of image 1");
        VERIFY_REFUSED(site.set({{"dark", "absent.fits"}}), "absent.fits");
        VERIFY_REFUSED(site.set({{"wait", "spin"}}), "needs a restart");
        VERIFY_REFUSED(site.set({{"alhpa", 1}}), "'alpha'");
        site.create("half", {2}).begin();
        VERIFY_REFUSED(site.set({{"dark", "stream:half"}}), "half-written");
        VERIFY_REFUSED(site.ask("undo"), "nothing to undo");
        QCOMPARE(site.step(Values{1, 2}), (Values{1, 2}));

        site.ask("stop");
        site.set({{"wait", "spin"}});
        site.ask("start");
        QCOMPARE(site.step(Values{3, 4}), (Values{3, 4}));
    }

    void undoGoesBackEvenIfTheFileHasChanged() {
        Site site;
        startIdentity(site);
        site.writeImage("cm.fits", {2, 2}, Values{3, 0, 0, 3});
        site.set({{"matrix", "cm.fits"}});
        QCOMPARE(site.step(Values{1, 2}), (Values{3, 6}));
        site.ask("undo");
        QCOMPARE(site.step(Values{1, 2}), (Values{1, 2}));
    }

    void followedStreamsAreSwappedInAndBadFramesAreNot() {
        Site site;
        site.create("ref", {2}).publish<float>(Values{1, 1});
        site.create("cm", {2, 2}).publish<float>(Values{2, 0, 0, 2});
        startIdentity(site, "reference = 'stream:ref'");
        site.set({{"matrix", "stream:cm"}});
        QCOMPARE(site.step(Values{2, 3}), (Values{2, 4}));
        site["cm"].publish<float>(Values{NAN, 0, 0, 0});
        site.awaitEvent("Refused a new frame of 'matrix'");
        site["ref"].publish<float>(Values{0, 0});
        await([&] { return site.step(Values{2, 3}) == Values{4, 6}; }, "the new reference");
        site.create("in", {2}); // The refused frame is still there when the camera restarts.
        site.awaitEvent("made anew");
        site.awaitState("running");
        site.create("cm", {2, 2}).publish<float>(Values{0, 1, 1, 0});
        await([&] { return site.step(Values{2, 3}) == Values{3, 2}; }, "the matrix made anew");
    }

    void anOffsetAppliesFromTheNextFrame() {
        Site site;
        site.create("offset", {2});
        startIdentity(site, "offset = 'stream:offset'");
        for (int i = 1; i < 100; ++i) {
            const auto value = static_cast<float>(i);
            site["offset"].publish<float>(Values{value, -value});
            QCOMPARE(site.step(Values{1, 1}), (Values{1 + value, 1 - value}));
        }
        site["offset"].publish<float>(Values{NAN, 0});
        site.set({{"alpha", 2}});
        QCOMPARE(site.step(Values{1, 1}), (Values{101, -97}));
    }

    void takenImagesAreAveragedAndSavedWithTheConfiguration() {
        Site site;
        startIdentity(site, "normalize = true");
        take(site, "dark", {{9, 19}, {NAN, 0}, {11, 21}});
        take(site, "reference", {{11, 23}, {12, 26}});
        QCOMPARE(site.step(Values{13, 21}), (Values{0.5, -0.5}));
        site.ask("save", {{"file", "saved.toml"}});
        VERIFY_REFUSED(site.ask("save", {{"file", "saved.toml"}}), "--force");
        site.ask("remove");
        site.ask("add", {{"file", "saved.toml"}});
        QCOMPARE(site.step(Values{11, 21}), (Values{0.25, -0.25}));
    }

    void aNeighbourStartsStopsAndFailsWithoutCostingAFrame() {
        QFETCH_GLOBAL(const QByteArray, placement);
        Site site;
        const Values matrix = randomValues(700UL * 3000, 1);
        const Values frame = randomValues(3000, 2);
        const Exact wanted = extracted(matrix, exact(frame));
        site.writeImage("cm.fits", {3000, 700}, matrix);
        site.create("in", {3000});
        site.start(mainLoop("extract", "matrix = 'cm.fits'") +
                   "[[loop]]\nname = 'second'\nkind = 'extract'\ninput = 'in'\noutput = 'out2'\nmatrix = 'cm.fits'\n" +
                   placement.toStdString());
        auto toggling = std::async(std::launch::async, [&] {
            for (int turn = 0; turn < 10; ++turn) site.ask(turn % 2 == 0 ? "stop" : "start", {{"loop", "second"}});
        });
        while (toggling.wait_for(0s) != std::future_status::ready)
            VERIFY_BELOW(relativeError(site.step(frame), wanted), 1e-5);
        toggling.get();
        await([&] { return site.step(frame).size() == 700 && relativeError(site.read("out2"), wanted) < 1e-5; },
              "the neighbour's result");
        site.create("out2", {1});
        site.awaitState("waiting", "1x1", "second");
        VERIFY_BELOW(relativeError(site.step(frame), wanted), 1e-5);
        QCOMPARE(site.count("out"), site.count("in"));
    }
};

[[maybe_unused]] const bool kSwap = registerSuite<SwapTest>("swap", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "swap_test.moc"
