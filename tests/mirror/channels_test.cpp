#include "core/random.h"
#include "stream/stream_images.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

namespace kiloloop::test {

/// A mirror with channels, which other programs write.
class ChannelsTest : public QObject {
    Q_OBJECT

    static std::string mirror(std::string_view keys) {
        return fmt::format("[[loop]]\nname = 'main'\nkind = 'mirror'\nchannels = ['a', 'b', 'c']\noutput = 'out'\n{}\n",
                           keys);
    }

    /// As a writer that posts no semaphore.
    static void writeQuietly(Site& site, const std::string& channel, const Values& values) {
        const Stream stream{site.streams(), channel, Stream::Access::Join};
        std::atomic_ref{stream.header().write} = 1;
        encodePixels<float>(values, stream.layout().type, stream.pixels(0));
        ++std::atomic_ref{stream.header().cnt0};
        std::atomic_ref{stream.header().write} = 0;
    }

    static Values write(Site& site, const std::string& channel, const Values& values) {
        return site.stepBy([&] { writeQuietly(site, channel, values); });
    }

private slots:
    void theOutputIsTheClippedSumLessItsPistonAndTheVoltsFollowIt() {
        Site site;
        const Values real{0, 1, 1, 1, 1, 1, 1, 0};
        const Values ends{0, 0, 0, 0.5, 0, 0, 0, 0, 2, 2, 0.8F, 2, 2, 2, 2, 2};
        site.writeImage("real.fits", {4, 2}, real);
        site.writeImage("stroke.fits", {4, 2, 2}, ends);
        site.create("b", {4, 2}, PixelType::F64);
        site.start(
            mirror("actuators = 'real.fits'\nstroke = 'stroke.fits'\noffset = 0.7\nremove_piston = true\n"
                   "volts = 'volts'\nvolts_law = 'sqrt'\nvolts_scale = -1000\nvolts_offset = 20\nvolts_type = 'i16'"));
        std::map<std::string, Values> channels;
        const auto withNanInACorner = [](Values values) {
            values[0] = NAN;
            return values;
        };
        for (unsigned turn = 0; turn < 30; ++turn) {
            const std::string name(1, "abc"[turn % 3]);
            const Values output = write(site, name, withNanInACorner(channels[name] = randomValues(8, turn, 0.6F, 3)));
            Exact wanted(8);
            for (const auto& [each, values] : channels)
                std::ranges::transform(wanted, values, wanted.begin(), std::plus{});
            const double piston = std::transform_reduce(wanted.begin(), wanted.end(), real.begin(), 0.0) / 6;
            for (std::size_t i = 0; i < 8; ++i) {
                wanted[i] = real[i] * std::clamp<double>(wanted[i] - piston + 0.7, ends[i], ends[8 + i]);
                QCOMPARE(site.read("volts")[i], std::round(20 - 1000 * std::sqrt(static_cast<double>(output[i]))));
            }
            VERIFY_BELOW(relativeError(output, wanted), 2e-7);
        }
        QCOMPARE(site.status()["channels"].toArray().size(), 3);
        QCOMPARE(site.status()["input_silent"], false);
        QCOMPARE(site.status()["stroke_used"], 1);
    }

    void noChannelsGetPastTheLimits() {
        constexpr std::array kSizes{1e-3F, 0.3F, 0.3F, 2.0F, 1e4F, 3e38F};
        for (unsigned seed = 0; seed < 24; ++seed) {
            const Values draws = randomValues(6, seed, 0.5F, 0.5F);
            const auto width = static_cast<std::size_t>(2 + 8 * draws[0]);
            const Shape shape{width, static_cast<std::size_t>(1 + 8 * draws[1])};
            const std::size_t cells = shape.elements();
            const float maxStep = 0.05F + draws[2];
            const float maxDifference = 0.02F + draws[3];
            Values real = randomValues(cells, seed + 100);
            for (float& value : real) value = value > -0.7F || &value == real.data() ? 1 : 0;
            const Values stroke = randomValues(cells, seed + 200, 0.5F, 1);
            Site site;
            site.writeImage("real.fits", shape, real);
            site.writeImage("stroke.fits", shape, stroke);
            site.create("out", shape);
            site.start(mirror(fmt::format("actuators = 'real.fits'\nstroke = 'stroke.fits'\nmax_step = "
                                          "{}\nmax_difference = {}\nremove_piston = {}",
                                          maxStep, maxDifference, draws[4] > 0.5)));
            for (unsigned turn = 0; turn < 60; ++turn) {
                const std::uint64_t draw = randomBits(1000 * seed + turn);
                Values values = randomValues(cells, draw, kSizes[draw % kSizes.size()]);
                if (draw % 7 == 0) values[draw % cells] = draw % 2 == 0 ? NAN : HUGE_VALF;
                write(site, std::string(1, "abc"[draw / 64 % 3]), values);
            }
            site.ask("stop");

            const Values all = valuesOf(copyRing({site.streams(), "main_out", Stream::Access::Look}).decoded());
            QCOMPARE(all.size(), cells * site.count("out"));
            for (std::size_t i = 0; i < all.size(); ++i) {
                const std::size_t cell = i % cells;
                const auto apart = [&](std::size_t back) {
                    return std::abs(static_cast<double>(all[i]) - all[i - back]);
                };
                QVERIFY(std::abs(all[i]) <= real[cell] * stroke[cell]);
                if (i >= cells) VERIFY_BELOW(apart(cells), maxStep * (1 + 1e-7));
                if (cell % width != 0 && real[cell] * real[cell - 1] != 0)
                    VERIFY_BELOW(apart(1), maxDifference * (1 + 1e-7));
                if (cell >= width && real[cell] * real[cell - width] != 0)
                    VERIFY_BELOW(apart(width), maxDifference * (1 + 1e-7));
            }
        }
    }

    void aLargeStepBecomesARampThatEndsByItself() {
        Site site;
        site.create("out", {2}).publish<float>(Values{1, 0});
        site.start(mirror("stroke = 2\nmax_step = 0.1"));
        await([&] { return site.read("out") == Values{0, 0}; }, "the ramp from the shape that it found");
        const std::uint64_t before = site.count("out");
        QVERIFY(before > 10);
        writeQuietly(site, "a", {1.55F, -0.5F});
        await([&] { return site.read("out") == Values{1.55F, -0.5F}; }, "the end of the ramp");
        QCOMPARE(site.count("out") - before, 16U);
    }

    void neighboursGiveWayAlikeAndOnlyWhereTheyMust() {
        Site site;
        site.start(mirror("shape = [6, 1]\nstroke = 2\nmax_difference = 0.5"));
        const Values gentle{0, 0.5, 1, 0.75, 0.25, 0};
        QCOMPARE(write(site, "a", gentle), gentle);
        VERIFY_BELOW(relativeError(write(site, "a", {0, 0, 0, 1, 1, 1}), {0, 0, 0.25, 0.75, 1, 1}), 1e-5);
    }

    void aBadChannelKeepsItsLastGoodFrameWhileTheOthersGoOn() {
        Site site;
        site.start(mirror("shape = [2, 1]\nstroke = 9"));
        write(site, "a", {1, 2});
        QCOMPARE(write(site, "a", {NAN, 5}), (Values{1, 2}));
        site.awaitEvent("its last good one stays. It is stream \"a\"");
        QCOMPARE(write(site, "b", {1, 1}), (Values{2, 3}));

        // A writer that dies in the middle of a frame.
        const Stream torn{site.streams(), "b", Stream::Access::Join};
        std::atomic_ref{torn.header().write} = 1;
        encodePixels<float>(Values{7}, PixelType::F32, torn.pixels(0));
        ++std::atomic_ref{torn.header().cnt0};
        site.awaitEvent("torn frame of a channel, whose last good one stays. It is stream \"b\"");
        QCOMPARE(write(site, "c", {1, 1}), (Values{3, 4}));
    }

    void aChannelThatIsMadeAnewCountsOnceItIsWritten() {
        Site site;
        site.start(mirror("shape = [2, 1]\nstroke = 9"));
        write(site, "a", {1, 2});
        std::filesystem::remove(site.streams().fileOf("a"));
        site.awaitEvent("Channel \"a\" has been removed");
        site.create("a", {2, 1}, PixelType::I16);
        site.tick();
        QCOMPARE(write(site, "b", {1, 1}), (Values{2, 3}));
        QCOMPARE(write(site, "a", {4, 4}), (Values{5, 5}));
        site.create("a", {3, 1}).publish<float>(Values{9, 9, 9});
        site.awaitEvent("Channel \"a\" is now 3x1");
        QCOMPARE(write(site, "b", {0, 0}), (Values{4, 4}));
        VERIFY_REFUSED(site.ask("zero"), "cannot be cleared");
    }

    void zeroClearsOneChannelOrAllInOneStep() {
        Site site;
        site.start(mirror("shape = [2, 1]\nstroke = 9\noffset = 1"));
        for (const auto& [name, value] : {std::pair{"a", 5.0F}, {"b", -5.0F}, {"c", 2.0F}})
            site.stepBy([&] { StreamWriter{site.streams(), name}.publish<float>(Values(2, value)); });
        std::filesystem::remove(site.streams().fileOf("c"));
        site.ask("zero", {{"channel", "c"}});
        QCOMPARE(site.read("out"), (Values{1, 1}));
        const std::uint64_t before = site.count("out");
        site.ask("zero");
        QCOMPARE(site.count("out"), before + 1);
        QCOMPARE(site.read("a"), (Values{0, 0}));
        VERIFY_REFUSED(site.ask("zero", {{"channel", "d"}}), "It has a, b, c.");
    }

    void aFollowedOffsetAndNewLimitsTakeEffectAtOnce() {
        Site site;
        site.create("bias", {2}).publish<float>(Values{1, 1});
        site.start(mirror("shape = [2, 1]\nstroke = 4\noffset = 'stream:bias'"));
        QCOMPARE(write(site, "bias", {2, 3}), (Values{2, 3}));
        site.set({{"stroke", 2.5}});
        QCOMPARE(site.read("out"), (Values{2, 2.5}));
        VERIFY_REFUSED(site.set({{"offset", 100}}), "beyond the stroke");
        site.set({{"offset", 2}});
        VERIFY_REFUSED(site.set({{"stroke", 1}}), "beyond the stroke");
        site.ask("save", {{"file", "saved.toml"}});
        const LoopSettings saved = Configuration::read(site.file("saved.toml")).loops[0].settings;
        QVERIFY(saved.wiring == site.engine().loop("main")->settings().wiring);
    }

    void loadKeepsWildImagesOffTheChannelsAndTheVolts() {
        Site site;
        site.start(mirror("shape = [2, 1]\nstroke = [0, 2]\nvolts = 'volts'\nvolts_type = 'u16'\nvolts_scale = 1000"));
        site.writeImage("counts.fits", {2, 1}, Values{60000, 0});
        site.writeImage("flat.fits", {2, 1}, Values{1, 3});
        VERIFY_CONTAINS(site.run({"load", "counts.fits", "a"}).errors, "Check its units");
        QCOMPARE(site.stepBy([&] { site.run({"load", "flat.fits", "a"}); }), (Values{1, 2}));
        site.ask("stop");
        VERIFY_CONTAINS(site.run({"load", "counts.fits", "volts"}).errors, "0 to 2000");
    }

    void mistakesAreRefusedByTheirKeys_data() {
        QTest::addColumn<QString>("keys");
        QTest::addColumn<QString>("words");
        QTest::newRow("no shape") << "stroke = 1" << "'shape' is missing";
        QTest::newRow("no stroke") << "shape = [2, 2]" << "'stroke' is missing";
        QTest::newRow("volts on a channel") << "stroke = 1\nvolts = 'a'" << "both one of 'channels' and the 'volts'";
        QTest::newRow("root") << "shape = [2, 2]\nstroke = 1\nvolts = 'v'\nvolts_law = 'sqrt'"
                              << "'stroke' goes down to -1";
        QTest::newRow("range") << "shape = [2, 2]\nstroke = [0, 1]\nvolts = 'v'\nvolts_scale = 256\nvolts_type = 'u8'"
                               << "'volts_type' of u8 cannot hold";
        QTest::newRow("no volts") << "shape = [2, 2]\nstroke = 1\nvolts_scale = 3" << "without 'volts'";
        QTest::newRow("a sensor's key") << "shape = [2, 2]\nstroke = 1\ndark = 'd.fits'" << "'dark' means nothing";
        QTest::newRow("railed") << "shape = [2, 2]\nstroke = 1\noffset = 70" << "'offset' lies beyond the stroke";
        QTest::newRow("two loops")
            << "stroke = 1\n[[loop]]\nname = 'x'\nkind = 'expand'\ninput = 'i'\noutput = 'a'\nmatrix = 'stream:m'\n"
               "[[loop]]\nname = 'y'\nkind = 'expand'\ninput = 'j'\noutput = 'a'\nmatrix = 'stream:m'"
            << "the 'output' of loop \"y\"";
    }

    void mistakesAreRefusedByTheirKeys() {
        QFETCH(const QString, keys);
        QFETCH(const QString, words);
        Site site;
        VERIFY_REFUSED(site.start(mirror(keys.toStdString())), words);
        QVERIFY(!site.streams().has("out"));
    }

    void streamsThatDoNotAgreeAreRefused() {
        Site site;
        site.create("a", {4, 2});
        site.create("c", {2, 4});
        VERIFY_REFUSED(site.start(mirror("stroke = 1")), "\"c\" in 'channels' is 2x4");
        VERIFY_REFUSED(site.start("[[loop]]\nkind = 'mirror'\nchannels = ['a']\noutput = 'a'\nstroke = 1"),
                       "the 'output'");
    }
};

[[maybe_unused]] const bool kChannels = registerSuite<ChannelsTest>("channels");

} // namespace kiloloop::test

#include "channels_test.moc"
