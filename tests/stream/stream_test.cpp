#include "core/random.h"
#include "stream/stream_images.h"
#include "stream/stream_survey.h"
#include "support/site.h"
#include "support/suite.h"

#include <numeric>

namespace kiloloop::test {

class StreamTest : public QObject {
    Q_OBJECT

    static void addVersions() {
        QTest::addColumn<QString>("version");
        for (const char* version : {"2.00", "1.05", "1.04"}) QTest::newRow(version) << version;
    }

private slots:
    void goldenFilesRead_data() { addVersions(); }
    void goldenFilesRead() {
        QFETCH(const QString, version);
        REQUIRE_SAMPLE(golden, "streams/golden/v" + version.toStdString());
        const auto look = [&](const char* name) { return Stream{StreamFolder{golden}, name, Stream::Access::Look}; };
        for (const auto& [name, count, sum] : {std::tuple{"f32_2d", 3U, 72282.0},
                                               {"u16_2d", 12U, 180105.0},
                                               {"f32_ring", 7U, 84069.0},
                                               {"f32_hist", 4U, 36038.25}}) {
            const StreamFrame frame = copyNewestFrame(look(name));
            const auto image = frame.image.decoded<double>();
            QCOMPARE(frame.number, count);
            QCOMPARE(std::reduce(image.values.begin(), image.values.end()), sum);
        }
        QCOMPARE(look("u16_2d").keyword("CAMERA"), "wfs-A");
        const Image ring = copyRing(look("f32_ring")).decoded();
        QCOMPARE(ring.shape, (Shape{4, 3, 5}));
        QCOMPARE(ring.values[0], 3000.25F);
    }

    void theIndependentClientAgreesBothWays_data() { addVersions(); }
    void theIndependentClientAgreesBothWays() {
        QFETCH(const QString, version);
        REQUIRE_SAMPLE(client, "streams/isio.py");
        const Site site;
        const QStringList types{"u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f32", "f64"};
        const QString each = QString{"import isio\nfor t in '%1'.split():\n"}.arg(types.join(' '));
        QCOMPARE(site.python(each +
                             QString{" isio.Stream.create('theirs_' + t, (3, 2), t, version='%1').write(range(6))"}.arg(
                                 version))
                     .errors,
                 "");
        const StreamStyle style{streamVersionNamed(version.toStdString()).value_or(StreamVersion{})};
        for (int i = 0; i < types.size(); ++i) {
            const std::string type = types[i].toStdString();
            QCOMPARE(site.read("theirs_" + type), (Values{0, 1, 2, 3, 4, 5}));
            createStream(site.streams(), "ours_" + type, {{3, 2}, static_cast<PixelType>(i + 1), i % 2 == 0 ? 0U : 4U},
                         style);
            for (const char* whose : {"ours_", "theirs_"})
                StreamWriter{site.streams(), whose + type}.publish<float>(Values{6, 5, 4, 3, 2, 1});
        }
        QCOMPARE(site.python(each +
                             " for name, n in ('ours_' + t, 1), ('theirs_' + t, 2):\n  s = isio.Stream.open(name)\n  f "
                             "= s.read()\n"
                             "  assert (f.cnt0, list(f.data), s.semvalue(3)) == (n, [6, 5, 4, 3, 2, 1], n), (name, f)")
                     .errors,
                 "");
    }

    void historyIsKeptInAStreamThatHasOne() {
        REQUIRE_SAMPLE(golden, "streams/golden/v2.00/f32_hist.im.shm");
        const Site site;
        writeFile(site.streams().fileOf("f32_hist"), readFile(golden, 1 << 20), Overwrite::Refuse);
        StreamWriter writer{site.streams(), "f32_hist"};
        writer.publish<float>(Values(9, 7));
        QCOMPARE(writer.stream().header().CBindex, 2U);
        QCOMPARE(writer.stream().entry<float>(writer.stream().layout().at.history, 18), 7);
    }

    void aFrameThatIsWrittenOverIsNotIntact() {
        Site site;
        for (const std::size_t depth : {0, 3}) {
            StreamWriter& writer = site.create("s", {2}, PixelType::F32, depth);
            writer.publish<float>(Values{1, 2});
            const FramePlace first = writer.stream().newest().value_or(FramePlace{});
            for (std::size_t later = 1; later < depth; ++later) writer.publish<float>(Values{3, 4});
            QVERIFY(writer.stream().intact(first));
            writer.begin();
            QVERIFY(!writer.stream().intact(first));
        }
    }

    void readersClaimTheirOwnSemaphoresAndGiveThemBack() {
        Site site;
        site.create("s", {1});
        std::deque<StreamReader> readers;
        for (int i = 0; i < 11; ++i) QCOMPARE(readers.emplace_back(site.streams(), "s").hasSemaphore(), i < 10);
        site["s"].publish<float>(Values{1});
        for (StreamReader& reader : readers) QVERIFY(reader.await(0, {kTimeout}));
        readers.pop_front();
        QVERIFY((StreamReader{site.streams(), "s"}.hasSemaphore()));
    }

    void truncationIsSurvivedAndSeen() {
        Site site;
        StreamWriter& writer = site.create("s", {100, 100});
        std::filesystem::resize_file(site.streams().fileOf("s"), 0);
        writer.publish<float>(Values(10000, 1));
        QVERIFY(writer.stream().disturbed());
        VERIFY_REFUSED(site.read("s"), "damaged");
    }

    void aSecondWriterIsRefusedAlsoThroughALink() {
        Site site;
        site.create("s", {1}).drive();
        std::filesystem::create_symlink("s.im.shm", site.streams().fileOf("link"));
        VERIFY_REFUSED((StreamWriter{site.streams(), "link"}.drive()), "already has a writer");
    }

    void complexStreamsAreListedAndRefused() {
        const Site site;
        createStream(site.streams(), "waves", {{2, 2}, PixelType::C64}, {});
        VERIFY_CONTAINS(qt(StreamSurvey{site.streams()}.look().at(0).problem), "complex");
        VERIFY_REFUSED(site.read("waves"), "complex");
    }

    void aDamagedHeaderNeverLeadsOutsideTheFile() {
        Site site;
        const Stream& stream = site.create("s", {4, 3}, PixelType::U16, 5).stream();
        int refused = 0;
        for (std::uint64_t trial = 0; trial < 20000; ++trial) {
            auto header = bitsAs<std::array<std::byte, sizeof(StreamHeader)>>(stream.header());
            for (const std::uint64_t bits : {randomBits(2 * trial), randomBits(2 * trial + 1)})
                header[bits % header.size()] = static_cast<std::byte>(bits >> 32);
            try {
                const StreamLayout layout = parseLayout(header, stream.layout().at.end);
                QVERIFY(layout.at.end <= stream.layout().at.end);
                QVERIFY(layout.gpu || layout.at.pixels + layout.depth * layout.frameBytes <= layout.at.end);
            } catch (const Error&) {
                ++refused;
            }
        }
        QVERIFY(refused > 1000);
    }
};

[[maybe_unused]] const bool kStream = registerSuite<StreamTest>("stream");

} // namespace kiloloop::test

#include "stream_test.moc"
