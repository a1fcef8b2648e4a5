#include "config/loop_keys.h"
#include "config/typed_value.h"
#include "core/text.h"
#include "support/site.h"
#include "support/suite.h"

namespace kiloloop::test {

class ConfigurationTest : public QObject {
    Q_OBJECT

    static constexpr std::string_view kLoop =
        "[[loop]]\nname = 'a'\nkind = 'control'\ninput = 'in'\noutput = 'out'\nstroke = 1\n";

    static QString understood(std::string_view toml) {
        return qt(toToml(Configuration::parse(toml, "/somewhere/loops.toml"),
                         [](const auto&, auto, const ImageSource& source) { return source.text(); }));
    }

private slots:
    void asPeopleTypeIt_data() {
        QTest::addColumn<QString>("typed");
        QTest::addColumn<QString>("clean");
        QTest::newRow("integer") << "gain = 1" << "gain = 1.0";
        QTest::newRow("whole float") << "threads = 2.0" << "threads = 2";
        QTest::newRow("single device") << "devices = 'CPU'" << "devices = ['cpu']";
        QTest::newRow("devices with commas") << "devices = 'cpu, cpu'" << "devices = ['cpu', 'cpu']";
        QTest::newRow("case and spaces") << "wait = ' Spin '" << "wait = 'spin'";
        QTest::newRow("single core") << "cores = 1" << "cores = [1]";
        QTest::newRow("home") << "dark = '~/dé jà.fits'" << "dark = '" + qEnvironmentVariable("HOME") + "/dé jà.fits'";
        QTest::newRow("relative") << "dark = './dk.fits'" << "dark = '/somewhere/dk.fits'";
        QTest::newRow("stream") << "dark = 'Stream: dk'" << "dark = 'stream:dk'";
    }
    void asPeopleTypeIt() {
        QFETCH(const QString, typed);
        QFETCH(const QString, clean);
        const QString start = qt(kLoop) + "matrix = 'cm.fits'\n";
        const QString saved = QChar::ByteOrderMark + QString{start + typed + "\n"}.replace("\n", " \r\n");
        QCOMPARE(understood(saved.toStdString()), understood((start + clean).toStdString()));
    }

    void whatIsWrittenReadsBackTheSame() {
        const QString once = understood(fmt::format(
            "stream_version = '1.05'\nstream_mode = '0600'\n[simulator]\nrate_hz = 50\n{}matrix = 'a \"b\" \\c.fits'\n"
            "limit = [-0.1, 1e-7]\nnormalize = 'stream:total'\nactive_modes = 3\ncores = [0, 1]\n"
            "[[loop]]\nkind = 'slopes'\ninput = 'x'\noutput = 'y'\ngrid = [4, 5]\npitch = 6",
            kLoop));
        VERIFY_CONTAINS(once, "limit = [ -0.1, 1e-07 ]");
        QCOMPARE(understood(once.toStdString()), once);
    }

    void theManualHasEveryKeyAndMarksThoseThatNeedARestart() {
        const QString table =
            qt(readFile("docs/configuration.md", 1 << 20)).section("## Keys", 1).section("\n## ", 0, 0);
        QMap<QString, bool> listed;
        for (const QString& row : table.split('\n')) {
            const QString cell = row.section('|', 1, 1);
            for (const auto& name : QRegularExpression{"`(\\w+)`"}.globalMatch(cell))
                listed[name.captured(1)] = cell.contains('*');
        }
        QMap<QString, bool> declared{{"closed", false}};
        for (const LoopKey& key : allLoopKeys()) declared[qt(key.name)] = key.needsRestart();
        QCOMPARE(listed.keys(), declared.keys());
        QCOMPARE(listed.values(), declared.values());
    }

    void theKeysThatChangeAtOnceAreJustThoseOfTuning() {
        const LoopSettings base;
        for (const LoopKey& key : allLoopKeys()) {
            int tried = 0;
            for (const Json& value : Json::array({0.75, 3, true, "other", "f16", "spin", "cublas", "expand", "cpu",
                                                  "side-by-side", "sqrt", "predict"})) {
                LoopSettings changed = base;
                if (!refusalOf([&] { key.codec.read(changed, {"key", value, "/"}); }).isEmpty() || changed == base)
                    continue;
                QVERIFY2(changed.differsOnlyInTuning(base) == (key.when == LoopKey::When::AtOnce),
                         qPrintable(qt(key.name)));
                ++tried;
            }
            QVERIFY2(tried > 0, qPrintable(qt(key.name)));
        }
    }

    void mistakesAreNamed_data() {
        QTest::addColumn<QString>("keys");
        QTest::addColumn<QString>("message");
        const auto row = [](const char* keys, const char* message) { QTest::newRow(keys) << keys << message; };
        row("matirx = 'cm.fits'", "line 7: There is no key 'matirx'. Did you mean 'matrix'?");
        row("[[loop]]\nname = 'b'\nkind = 'extract'\ninput = 'out'\noutput = 'other'", "'matrix' is missing");
        row("matrix = 'cm.fits'\ngain = '0.3'", "line 8: 'gain' is \"0.3\", but must be a number");
        row("matrix = 'cm.fits'\ngain = nan", "finite");
        row("matrix = 'cm.fits'\nleak = 2", "from 0 to 1");
        row("matrix = 'cm.fits'\nstream_mode = '0600'", "above the first table");
        row("matrix = 'cm.fits'\nlimit = [1, -1]", "[low, high]");
        row("matrix = 'cm.fits'\npitch = 4", "'grid' is missing");
        row("matrix = 'cm.fits'\ndevices = 'gpu99'", "There is no device gpu99");
        row("matrix = 'cm.fits'\nclosed = true", "only for a control loop on the simulator's mirror");
        row("matrix = cm.fits", "line 7: This is not TOML");
        row("matrix = 'absent.fits'", "absent.fits");
        row("matrix = 'turned.fits'\nreference = 'stream:absent'", "transposed");
        row("matrix = 'cm.fits'\nnormalize = 'stream:out'", "feed itself");
        row("matrix = 'cm.fits'\ndark = 'turned.fits'", "is 3x4, but stream \"in\" is 4");
        row("matrix = 'cm.fits'\ndark = 'nan.fits'", "NaN at x = 2");
        row("matrix = 'cm.fits'\nbands = 2", "not a ring");
        row("matrix = 'cm.fits'\n[[loop]]\nname = 'b'\nkind = 'extract'\ninput = 'in'\noutput = 'link'\nmatrix = "
            "'cm.fits'",
            "two writers");
        row("matrix = 'cm.fits'\n[[loop]]\nname = 'b'\nkind = 'expand'\ninput = 'out'\noutput = 'in'\nmatrix = "
            "'cm.fits'",
            "feed itself");
        row("matrix = 'cm.fits'\n[simulator]\nsensor = 'in'", "something else made it");
    }
    void mistakesAreNamed() {
        QFETCH(const QString, keys);
        QFETCH(const QString, message);
        Site site;
        site.create("in", {4});
        site.writeImage("cm.fits", {4, 3}, Values(12, 1));
        site.writeImage("turned.fits", {3, 4}, Values(12, 1));
        site.writeImage("nan.fits", {4}, Values{0, 0, NAN, 0});
        std::filesystem::create_symlink("out.im.shm", site.streams().fileOf("link"));
        VERIFY_REFUSED(site.start(std::string{kLoop} + keys.toStdString()), message);
        QCOMPARE(site.streams().names(), (std::vector<std::string>{"in", "link"}));
    }

    void inputPastTheLimitsIsRefusedFromItsSizeAlone() {
        Site site;
        VERIFY_REFUSED(Configuration::read(site.writeText("big.toml", std::string(Configuration::kMaxBytes + 1, ' '))),
                       "limit");
        VERIFY_REFUSED(understood("a = " + std::string(100000, '[')), "not TOML");
        std::string header;
        for (const auto& [key, value] : {std::pair{"SIMPLE", "T"},
                                         {"BITPIX", "-32"},
                                         {"NAXIS", "2"},
                                         {"NAXIS1", "9000000"},
                                         {"NAXIS2", "9000000"}}) {
            header += fmt::format("{:8}= {:>20}{:50}", key, value, "");
        }
        site.writeText("huge.fits", fmt::format("{:5760}", header + "END"));
        VERIFY_REFUSED(site.start(std::string{kLoop} + "matrix = 'huge.fits'"), "needs 324 TB");
    }

    void mistakesThatCanBeSeenAreRefusedBeforeAnythingRuns() {
        Site site;
        site.create("in", {2});
        site.create("seven", {7}).publish<float>(Values(7));
        site.writeImage("cm.fits", {2, 2}, Values(4));
        site.writeImage("wide.fits", {3, 2}, Values(6));
        const std::string start =
            "[[loop]]\nname = 'main'\nkind = 'control'\ninput = 'in'\noutput = 'out'\nstroke = 1\n";
        const std::string good = start + "matrix = 'cm.fits'\ndevices = 'cpu'\n";
        VERIFY_REFUSED(site.start(good + "dark = 'stream:absent'\nreference = 'stream:seven'"), "'reference'");
        VERIFY_REFUSED(site.start(start + "matrix = 'wide.fits'\nmodes = 'stream:absent'"), "is 3x2");
        VERIFY_REFUSED(site.start(good + "cores = [1000]"), "'cores'");
        QVERIFY(!site.streams().has("out"));
        site.start(good);
        site.ask("stop");
        VERIFY_REFUSED(site.set({{"matrix", "wide.fits"}}), "is 3x2");
    }

    void addedLoopsMakeTheirStreamsAsTheEngineDoes() {
        Site site;
        site.create("in", {2});
        site.writeImage("cm.fits", {2, 2}, Values(4));
        site.start("stream_mode = '0600'");
        site.writeText("more.toml", "[[loop]]\nkind = 'extract'\ninput = 'in'\noutput = 'out'\nmatrix = 'cm.fits'");
        site.ask("add", {{"file", "more.toml"}});
        QCOMPARE(static_cast<int>(std::filesystem::status(site.streams().fileOf("out")).permissions()), 0600);
    }

    void valuesOnTheCommandLine() {
        QVERIFY(parseTypedValue(".5") == 0.5);
        QVERIFY(parseTypedValue("true") == true);
        QVERIFY(parseTypedValue("[-1, 2]") == Json::array({-1, 2}));
        QVERIFY(parseTypedValue("[cpu,gpu0]") == Json::array({"cpu", "gpu0"}));
        QVERIFY(parseTypedValue("2026-12-31 cm#2.fits") == "2026-12-31 cm#2.fits");
        QVERIFY(parseTypedValue("1#2.fits") == "1#2.fits");
        QCOMPARE(DeviceId::parse("GPU0"), DeviceId{0});
    }
};

[[maybe_unused]] const bool kConfiguration = registerSuite<ConfigurationTest>("configuration");

} // namespace kiloloop::test

#include "configuration_test.moc"
