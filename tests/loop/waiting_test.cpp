#include "realtime/wait_planner.h"
#include "support/site.h"
#include "support/suite.h"

#include <random>

namespace kiloloop::test {

/// A frame thread on a clock of its own, fed by a camera.
class SteppedThread {
public:
    explicit SteppedThread(WaitPlanner::Options options) : planner(withCpuTime(options), now) {}

    /// Gives the share of that many frames that came while it was spinning.
    double receive(int frames, Duration period, Duration jitter = 0ns) {
        int caught = 0;
        for (int frame = 0; frame < frames; ++frame) {
            const Instant due = now + period + std::uniform_int_distribution<int>{-1000, 1000}(m_random)*jitter / 1000;
            caught += waitUntil(due) ? 1 : 0;
            planner.noteArrival(now);
        }
        return static_cast<double>(caught) / frames;
    }

    /// Says whether it was spinning at the end.
    bool waitUntil(Instant end) {
        Wait wait;
        while (now < end) {
            wait = planner.next(now, false, false);
            const Duration taken = std::min<Duration>(wait.timeout, end - now);
            now += taken;
            spun += wait.spins ? taken : 0ns;
            cpuTime += wait.spins ? taken / sharers : 0ns;
            ++wakings;
        }
        return wait.spins;
    }

    static inline Duration cpuTime{};
    Instant now{1000s};
    WaitPlanner planner;
    Duration spun{};
    int wakings = 0;
    /// The threads on its core.
    int sharers = 1;

private:
    static WaitPlanner::Options withCpuTime(WaitPlanner::Options options) {
        options.cpuTime = []() noexcept { return cpuTime; };
        return options;
    }

    std::mt19937 m_random{1};
};

class WaitingTest : public QObject {
    Q_OBJECT

private slots:
    void itSpinsOnASpareCoreOnlyWhileFramesFlow() {
        SteppedThread thread{{.cores = 16}};
        thread.receive(10, 500us);
        QCOMPARE(thread.receive(1000, 500us, 400us), 1.0);
        QCOMPARE(thread.planner.method(), WaitMethod::Spin);

        thread.waitUntil(thread.now + 3s);
        thread.spun = {};
        thread.wakings = 0;
        thread.waitUntil(thread.now + 10s);
        QCOMPARE(thread.spun, 0ns);
        QVERIFY(thread.wakings <= 101);
        QCOMPARE(thread.planner.next(thread.now, false, true).timeout, WaitPlanner::kMaxWait);
        QVERIFY(thread.receive(100, 500us) >= 0.99);
    }

    void whereItMustSleepItWakesJustBeforeEachFrame_data() {
        QTest::addColumn<unsigned>("cores");
        QTest::addColumn<bool>("realTime");
        QTest::addColumn<int>("microseconds");
        QTest::newRow("two cores") << 2U << false << 1000;
        QTest::newRow("real-time priority") << 16U << true << 1000;
        QTest::newRow("a slow camera") << 16U << false << 100'000;
    }

    void whereItMustSleepItWakesJustBeforeEachFrame() {
        QFETCH(unsigned, cores);
        QFETCH(bool, realTime);
        QFETCH(int, microseconds);
        SteppedThread thread{{.cores = cores, .realTime = realTime}};
        thread.receive(10, microseconds * 1us);
        QCOMPARE(thread.receive(1000, microseconds * 1us, 40us), 1.0);
        QCOMPARE(thread.planner.method(), WaitMethod::Timed);
        VERIFY_BELOW(toSeconds(thread.spun), 0.2);
    }

    void loopsThatWouldTakeEveryCoreSleep() {
        SteppedThread first{{.cores = 2}};
        first.receive(10, 1ms);
        {
            SteppedThread second{{.cores = 2}};
            QCOMPARE(second.receive(100, 1ms), 0.0);
            QCOMPARE(first.receive(100, 1ms), 0.0);
        }
        QCOMPARE(first.receive(100, 1ms), 1.0);
    }

    void aBusyHostOrASharedCoreEndsTheSpinning() {
        SteppedThread thread{{.cores = 16}};
        thread.receive(10, 1ms);
        for (const auto& [idle, method] : {std::pair{0.6, WaitMethod::Spin},
                                           {0.3, WaitMethod::Timed},
                                           {1.2, WaitMethod::Timed},
                                           {0.0, WaitMethod::Semaphore},
                                           {0.3, WaitMethod::Semaphore},
                                           {4.0, WaitMethod::Spin}}) {
            thread.planner.noteHostLoad(idle);
            thread.receive(2, 1ms);
            QCOMPARE(thread.planner.method(), method);
        }
        thread.sharers = 2;
        thread.spun = {};
        thread.receive(60'000, 1ms);
        QCOMPARE(thread.planner.method(), WaitMethod::Timed);
        VERIFY_BELOW(toSeconds(thread.spun), 10);
    }

    void anIrregularCameraIsLeftToItsSemaphore() {
        SteppedThread thread{{.cores = 2}};
        thread.receive(10'000, 3ms, 2ms);
        VERIFY_BELOW(toSeconds(thread.spun), 0.2);
    }

    void statusSaysHowALoopWaits() {
        Site site;
        site.writeImage("cm.fits", {2, 2}, Values{1, 0, 0, 1});
        site.create("in", {2});
        site.start("[[loop]]\nname = 'main'\nkind = 'extract'\ninput = 'in'\noutput = 'out'\nmatrix = 'cm.fits'");
        QCOMPARE(site.status()["settings"].toObject()["wait"], "auto");
        QCOMPARE(site.status()["waits_by"], "semaphore");
        site.ask("stop");
        QCOMPARE(site.status()["waits_by"], "");
        site.set({{"wait", "spin"}});
        site.ask("start");
        QCOMPARE(site.step(Values{1, 2}), (Values{1, 2}));
        site.tick();
        VERIFY_CONTAINS(qt(site.statusLines()[0]), "spin wait");
    }
};

[[maybe_unused]] const bool kWaiting = registerSuite<WaitingTest>("waiting");

} // namespace kiloloop::test

#include "waiting_test.moc"
