#include "support/site.h"
#include "support/suite.h"

namespace kiloloop::test {

/// Streams as other programs keep them.
class PeersTest : public QObject {
    Q_OBJECT

    /// As milk writes a ring: no flag, and no record of each slice.
    static void writeSlice(const Site& site, std::size_t slice, const Values& values) {
        const Stream ring{site.streams(), "in", Stream::Access::Join, Slicing::Ring};
        std::memcpy(ring.pixels(slice), values.data(), values.size() * sizeof(float));
        std::atomic_ref{ring.header().cnt1}.store(slice);
        std::atomic_ref{ring.header().cnt0}.fetch_add(1);
        StreamSemaphores{ring}.postAll();
    }

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void aRingWithNoFlagIsKnownByItsCalibration() {
        Site site;
        site.create("in", {2, 1, 4});
        site.writeImage("cm.fits", {2, 1}, Values{1, 10});
        site.start(mainLoop("extract", "matrix = 'cm.fits'"));
        for (const std::size_t slice : {0, 1, 2, 3, 0}) {
            const auto value = static_cast<float>(slice);
            QCOMPARE(site.stepBy([&] { writeSlice(site, slice, {value, 1}); }), Values{value + 10});
        }
    }

    void aCubeThatFitsWholeIsOneFrame() {
        Site site;
        site.create("in", {2, 1, 2});
        site.writeImage("cm.fits", {4, 1}, Values{1, 10, 100, 1000});
        site.start(mainLoop("extract", "matrix = 'cm.fits'"));
        QCOMPARE(site.step(Values{1, 2, 3, 4}), Values{4321});
    }

    void aSlowSecondWriterIsNeverAlternatedWith() {
        Site site;
        site.create("in", {1});
        site.create("out", {1});
        site.writeImage("cm.fits", {1}, Values{1});
        site.start(mainLoop("extract", "matrix = 'cm.fits'"));
        site.step(Values{1});
        const Stream out{site.streams(), "out", Stream::Access::Join};
        for (int round = 0; round < 3; ++round) {
            const std::uint64_t theirs = std::atomic_ref{out.header().cnt0}.fetch_add(1) + 1;
            for (const Instant end = Clock::now() + 1200ms; Clock::now() < end; std::this_thread::sleep_for(10ms))
                site["in"].publish<float>(Values{1});
            QCOMPARE(out.count(), theirs);
        }
        site.awaitState("running");
        QCOMPARE(site.step(Values{2}), Values{2});
    }

    void aWriterThatPostsWithoutCountingIsNamedOnce() {
        Site site;
        const StreamSemaphores semaphores{site.create("in", {1}).stream()};
        site.writeImage("cm.fits", {1}, Values{1});
        site.start(mainLoop("extract", "matrix = 'cm.fits'"));
        await(
            [&] {
                semaphores.postAll();
                return site.events().contains("cnt0");
            },
            "the warning");
        QCOMPARE(site.events().count("cnt0"), 1);
    }

    void aCameraAndItsDarkAreCroppedInEitherOrder() {
        Site site;
        site.create("in", {8, 8});
        site.create("dark", {8, 8}).publish<float>(Values(64, 1));
        site.start(mainLoop("slopes", "grid = [1, 1]\npitch = 2\ndark = 'stream:dark'"));
        for (const auto& [side, darkFirst] : {std::pair{std::size_t{4}, false}, {2, true}}) {
            const auto cropDark = [&, n = side] { site.create("dark", {n, n}).publish<float>(Values(n * n, 5)); };
            if (darkFirst) cropDark();
            site.create("in", {side, side});
            if (!darkFirst) {
                site.awaitState("waiting", "dark");
                cropDark();
            }
            Values frame(side * side, 5);
            frame[darkFirst ? 0 : 1] = 9;
            await(
                [&, want = Values{darkFirst ? -0.5F : 0.5F, -0.5F}] {
                    site["in"].publish<float>(frame);
                    return site.read("out") == want;
                },
                "slopes of the cropped camera");
        }
    }
};

[[maybe_unused]] const bool kPeers = registerSuite<PeersTest>("peers");

} // namespace kiloloop::test

#include "peers_test.moc"
