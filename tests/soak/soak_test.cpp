#include "core/random.h"
#include "core/text.h"
#include "soak/soak_bench.h"
#include "soak/usage.h"
#include "support/suite.h"

namespace kiloloop::test {

/// A closed loop under random faults, in real time. scripts/soak runs it for longer.
class SoakTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void aClosedLoopOutlastsRandomFaults() {
        if (kSanitized) QSKIP("A sanitizer's own memory grows, and the simulator cannot keep its rate under one.");
        Site site;
        qputenv("QT_QPA_PLATFORM", "offscreen");
        qputenv("XDG_CONFIG_HOME", site.file().c_str());
        const Path disk = qEnvironmentVariable("KILOLOOP_SOAK_DISK", qt(site.file("disk").string())).toStdString();
        makeFolder(disk);
        SoakBench bench{site, disk};
        bench.recover();
        std::vector<Usage> usage;
        const Instant end = Clock::now() + qEnvironmentVariableIntValue("KILOLOOP_SOAK_SECONDS") * 1s;
        for (std::uint64_t draw = randomSequence(qEnvironmentVariableIntValue("KILOLOOP_SOAK_SEED"));
             usage.size() < 15 || Clock::now() < end; ++draw) {
            bench.strike(randomBits(draw));
            bench.recover();
            const qint64 before = bench.unaccounted();
            std::this_thread::sleep_for(400ms);
            QCOMPARE(bench.unaccounted(), before);
            // Nothing was wrong in that stretch.
            QVERIFY2(site.status()["opened_because"].toString().isEmpty(), qPrintable(site.events().right(900)));
            usage.push_back(usageOf(site.process().processId()));
            bench.discardOutput();
            if (QTest::currentTestFailed()) return;
        }
        const auto third = std::ssize(usage) / 3;
        const auto growth = [&](auto field) {
            return std::ranges::min(std::span{usage}.last(third), {}, field).*field -
                   std::ranges::max(std::span{usage}.first(third), {}, field).*field;
        };
        const CommandWatcher::Counts counts = bench.counts();
        qInfo("%zu faults; %zu commands, %zu steps and %zu recorded frames checked; memory from %.0f to %.0f KiB; "
              "descriptors from %td to %td.",
              usage.size(), counts.commands, counts.steps, counts.recorded, usage[third].kibibytes,
              usage.back().kibibytes, usage[third].descriptors, usage.back().descriptors);
        QVERIFY(counts.steps > 1000 && counts.recorded > 1000);
        QCOMPARE(counts.beyondStroke, 0U);
        QCOMPARE(counts.largeSteps, 0U);
        QCOMPARE(counts.misrecorded, 0U);
        VERIFY_BELOW(growth(&Usage::kibibytes), 8192);
        VERIFY_BELOW(growth(&Usage::descriptors), 2);

        site.ask("save", {{"file", "night.toml"}});
        site.process().kill();
        site.process().waitForFinished();
        site.launch(readFile(site.file("night.toml"), 1 << 20));
        QCOMPARE(site.status()["closed"], false);
        bench.recover();
    }
};

[[maybe_unused]] const bool kSoak = registerSuite<SoakTest>("soak", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "soak_test.moc"
