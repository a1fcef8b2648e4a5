#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace kiloloop::test {

/// A control loop on one channel of a mirror in the same engine.
class ChannelLinkTest : public QObject {
    Q_OBJECT

    static constexpr std::size_t kCells = 8;

    /// A sensor that sees each actuator of the mirror, plus an aberration and noise.
    struct Bench : Site {
        explicit Bench(std::string_view mirrorKeys, bool mirrorLater = false) {
            Values identity(kCells * kCells);
            for (std::size_t i = 0; i < kCells; ++i) identity[i * (kCells + 1)] = 1;
            writeImage("cm.fits", {kCells, kCells}, identity);
            create("in", {kCells});
            create("flat", {kCells});
            create("sum", {kCells});
            mirror = fmt::format(
                "[[loop]]\nname = 'dm'\nkind = 'mirror'\nchannels = ['flat', 'out']\noutput = 'sum'\n{}\n", mirrorKeys);
            start(mainLoop("control", "matrix = 'cm.fits'\nstroke = 10\nleak = 0\ngain = 0.5\nstale_seconds = 100") +
                  (mirrorLater ? "" : mirror));
            run(20);
            ask("close");
        }

        Values look() {
            Values frame = randomValues(kCells, ++seed, 1e-3F);
            const Values sum = read("sum");
            for (std::size_t i = 0; i < kCells; ++i) frame[i] += sum[i] + aberration[i];
            return frame;
        }

        Values run(int frames) {
            for (int frame = 0; frame < frames; ++frame) step(look());
            return read("sum");
        }

        void setFlat(const Values& flat) {
            (*this)["flat"].publish<float>(flat);
            engine().loop("dm")->tick();
        }

        std::string mirror;
        Values aberration = Values(kCells);
        unsigned seed = 0;
    };

private slots:
    void initTestCase_data() { addPlacements(); }

    void eachFrameGivesOneSumBeforeTheLoopHasFinishedWithIt() {
        Bench bench{"stroke = [0, 2]\noffset = 0.7\nremove_piston = true"};
        Exact state(kCells);
        for (unsigned frame = 0; frame < 30; ++frame) {
            const Values flat = randomValues(kCells, 100 + frame / 10, 0.1F, 0.3F);
            if (frame % 10 == 0) bench.setFlat(flat);
            const std::uint64_t before = bench.count("sum");
            const Values input = randomValues(kCells, frame, 0.02F);
            const Values channel = bench.step(input);
            Exact wanted(kCells);
            for (std::size_t i = 0; i < kCells; ++i) wanted[i] = flat[i] + (state[i] -= 0.5 * input[i]);
            const double piston = std::reduce(wanted.begin(), wanted.end()) / kCells;
            for (double& value : wanted) value += 0.7 - piston;
            VERIFY_BELOW(relativeError(channel, state), 1e-6);
            VERIFY_BELOW(relativeError(bench.read("sum"), wanted), 1e-6);
            bench.engine().loop("dm")->tick();
            QCOMPARE(bench.count("sum"), before + 1);
        }
    }

    void theControllerDoesNotWindUpAgainstTheLimits_data() {
        QTest::addColumn<QString>("keys");
        QTest::addColumn<bool>("later");
        QTest::newRow("stroke") << "stroke = 1" << false;
        QTest::newRow("a mirror added later") << "stroke = 1" << true;
        QTest::newRow("neighbours") << "stroke = 9\nmax_difference = 1" << false;
        QTest::newRow("ramp") << "stroke = 1\nmax_step = 0.2" << false;
    }

    void theControllerDoesNotWindUpAgainstTheLimits() {
        QFETCH(const QString, keys);
        QFETCH(const bool, later);
        Bench bench{keys.toStdString(), later};
        if (later) bench.start(bench.mirror);
        bench.tick();
        Values flat(kCells);
        flat[0] = 0.6F;
        bench.setFlat(flat);
        bench.aberration[0] = -1.5F;
        bench.run(80);
        VERIFY_BELOW(std::abs(bench.read("main_applied")[0] + 0.6 - bench.read("sum")[0]), 0.02);
        VERIFY_BELOW(std::abs(bench.read("out")[0] + 0.6 - bench.read("sum")[0]), 0.02);
        QVERIFY(bench.status()["saturated"].toDouble() > 0);
        bench.aberration[0] = 0;
        VERIFY_BELOW(std::abs(bench.run(12)[0]), 0.02);
        QVERIFY(bench.status()["closed"].toBool());
    }

    void aChannelThatAloneRailsTheMirrorIsNotCopiedIntoTheController() {
        Bench bench{"stroke = 1"};
        Values wild(kCells);
        wild[3] = 1e6F;
        bench.setFlat(wild);
        QCOMPARE(bench.run(2)[3], 1);
        VERIFY_BELOW(std::abs(bench.read("out")[3]), 1.1);
    }

    void theLoopOpensWithItsMirrorAndCannotCloseWithoutIt() {
        Bench bench{"stroke = 1"};
        bench.ask("stop", {{"loop", "dm"}});
        const std::uint64_t before = bench.count("out");
        bench.run(1);
        QCOMPARE(bench.count("out"), before);
        VERIFY_CONTAINS(bench.status()["opened_because"].toString(), "mirror");
        VERIFY_REFUSED(bench.ask("close"), "mirror \"dm\", which is not running");
        bench.ask("start", {{"loop", "dm"}});
        bench.ask("close");
        bench.aberration[1] = 0.5F;
        VERIFY_BELOW(std::abs(bench.run(20)[1] + 0.5), 0.01);

        bench.ask("zero", {{"loop", "dm"}});
        QCOMPARE(bench.read("sum"), Values(kCells));
        QVERIFY(bench.status()["closed"].toBool());
    }

    void theLoopOpensThoughItsMirrorIsBackBeforeItLooks() {
        Bench bench{"stroke = 1"};
        const auto mirror = bench.engine().loop("dm");
        bench.engine().loop("main")->betweenFrames([&] {
            mirror->stop();
            mirror->start(Clock::now());
        });
        bench.run(1);
        VERIFY_CONTAINS(bench.status()["opened_because"].toString(), "mirror");
        bench.ask("close");
        bench.run(2);
        QVERIFY(bench.status()["closed"].toBool());
    }
};

[[maybe_unused]] const bool kChannelLink = registerSuite<ChannelLinkTest>("channel_link", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "channel_link_test.moc"
