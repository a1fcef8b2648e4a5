#include "core/error.h"
#include "core/event_log.h"
#include "core/histogram.h"
#include "core/task_thread.h"
#include "core/thread_pool.h"
#include "device/sm_allocator.h"
#include "support/site.h"
#include "support/suite.h"

#include <future>

#include <numeric>

namespace kiloloop::test {

class CoreTest : public QObject {
    Q_OBJECT

private slots:
    void aTaskThreadHandsBackResultsExceptionsAndWarnings() {
        EventLog events;
        TaskThread thread{"test", 1h, [] { return true; }};
        const WarningCollector collector;
        QVERIFY(thread.call([] { return std::this_thread::get_id(); }) != std::this_thread::get_id());
        VERIFY_REFUSED(thread.call([&] {
            events.add(Severity::Warning, "task", "Careful.");
            throw Error{"Too late."};
        }),
                       "Too late.");
        QCOMPARE(collector.warnings().size(), 1U);
    }

    void aTaskThatCannotBeginInTimeIsWithdrawn() {
        TaskThread thread{"test", 1h, [] { return true; }};
        bool ran = false;
        const bool called = thread.call([&] {
            return std::async(std::launch::async, [&] { return thread.callIfFree([&] { ran = true; }, 1ms); }).get();
        });
        thread.call([] {});
        QVERIFY(!called && !ran);
    }

    void percentilesCoverEveryDuration() {
        Histogram histogram;
        for (int i = 1; i <= 10000; ++i) histogram.add(i * 1us);
        histogram.add(3s);
        const Percentiles found = histogram.percentiles();
        VERIFY_BELOW(std::abs(found.p50 / 5000 - 1), 0.01);
        VERIFY_BELOW(std::abs(found.p999 / 9990 - 1), 0.01);
        QCOMPARE(found.max, 3e6);
    }

    void repeatedEventsFoldAndTheLogIsBounded() {
        EventLog log;
        for (int i = 0; i < 500; ++i) log.add(Severity::Warning, "a", i % 2 == 0 ? "torn" : "late");
        QCOMPARE(log.since().size(), 2U);
        QCOMPARE(log.since()[0].count, 250U);
        for (std::size_t i = 0; i < 2 * EventLog::kCapacity; ++i) log.add(Severity::Info, "a", std::to_string(i));
        QCOMPARE(log.since().size(), EventLog::kCapacity);
    }

    void aFileIsReplacedOnlyWhenAllowedAndWhole() {
        const Site site;
        const Path file = site.writeText("kept", "old");
        VERIFY_REFUSED(writeFile(file, "new", Overwrite::Refuse), "--force");
        {
            const StagedFile abandoned{file, Overwrite::Allow};
            writeFile(abandoned.path(), "half", Overwrite::Refuse);
        }
        QCOMPARE(readFile(file, 10), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator{site.file()}, {}), 1);
    }

    void aThreadPoolDoesEachPartOnceInEachRound() {
        for (const bool callerWorks : {true, false}) {
            ThreadPool pool{{.size = 3, .callerWorks = callerWorks}};
            std::array<int, 3> sums{};
            for (int round = 0; round < 3000; ++round) pool.run([&](unsigned part) { sums[part] += round; });
            QCOMPARE(sums, (std::array{4498500, 4498500, 4498500}));
        }
    }

    void leasesShareByBytesAndNeverOverbook() {
        SmAllocator smAllocator{100};
        SmLease large{smAllocator, "large"};
        large.request(900, 100);
        QCOMPARE(large.claim(), 100);
        SmLease small{smAllocator};
        std::jthread asking{[&] { small.request(1, 10); }};
        await([&] { return smAllocator.grantedTo("large") == 90; }, "a smaller grant");
        QVERIFY(large.outdated());
        QCOMPARE(small.claim(), 0);
        QCOMPARE(large.claim(), 90);
        QCOMPARE(small.claim(), 10);
    }
};

[[maybe_unused]] const bool kCore = registerSuite<CoreTest>("core");

} // namespace kiloloop::test

#include "core_test.moc"
