#include "soak/usage.h"
#include "support/connection.h"
#include "support/site.h"
#include "support/suite.h"

namespace kiloloop::test {

class MemoryTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase_data() { addPlainPlacement(); }

    void init() {
        if (kSanitized) QSKIP("A sanitizer's own memory grows.");
    }

    void memoryIsFlatOverAMillionFrames() {
        Site site;
        site.writeImage("cm.fits", {8, 8}, randomValues(64, 1));
        site.create("in", {8});
        site.launch(mainLoop("extract", "matrix = 'cm.fits'\nwait = 'spin'"));
        const Stream output{site.streams(), "out", Stream::Access::Look};
        StreamWriter& camera = site["in"];
        const Values frame(8, 1);
        Usage early;
        for (std::uint64_t sent = 1; sent <= 1'010'000; ++sent) {
            camera.publish<float>(frame);
            for (const Instant deadline = Clock::now() + kTimeout; output.count() != sent;) {
                if (Clock::now() > deadline) QFAIL("A frame got no result.");
            }
            if (sent == 10'000) early = usageOf(site.process().processId());
        }
        const double growth = usageOf(site.process().processId()).kibibytes - early.kibibytes;
        qInfo("It grew by %.0f KiB.", growth);
        VERIFY_BELOW(growth, 1024);
    }

    // Small enough to come from the heap, where each new event's text lands among the matrices.
    void memoryIsFlatOverThousandsOfSwaps() {
        Site site;
        site.writeImage("cm.fits", {160, 130}, randomValues(std::size_t{160} * 130, 1));
        site.create("in", {160});
        site.launch(mainLoop("extract", "matrix = 'cm.fits'"));
        Usage early;
        for (int swap = 1; swap <= 2100; ++swap) {
            site.set({{"matrix", "cm.fits"}, {"alpha", swap / 4000.0}});
            if (swap == 100) early = usageOf(site.process().processId());
        }
        const double growth = usageOf(site.process().processId()).kibibytes - early.kibibytes;
        qInfo("It grew by %.0f KiB.", growth);
        VERIFY_BELOW(growth, 2048);
    }

    // Each client is served by a thread of its own, and a full log makes a large answer.
    void memoryOfALargeAnswerIsNotKeptForEachClient() {
        Site site;
        site.writeImage("cm.fits", {8, 8}, randomValues(64, 1));
        site.create("in", {8});
        site.launch(mainLoop("extract", "matrix = 'cm.fits'"));
        for (std::size_t change = 1; change <= EventLog::kCapacity; ++change)
            site.set({{"alpha", static_cast<double>(change) / 4000}});
        const Usage early = usageOf(site.process().processId());
        std::vector<FileDescriptor> clients;
        while (clients.size() < 12)
            VERIFY_CONTAINS(askOn(clients.emplace_back(connectToEngine()), R"({"command":"events"})"), "alpha");
        const double growth = usageOf(site.process().processId()).kibibytes - early.kibibytes;
        qInfo("It grew by %.0f KiB.", growth);
        VERIFY_BELOW(growth, 16384);
    }
};

[[maybe_unused]] const bool kMemory = registerSuite<MemoryTest>("memory", Runs::AlsoOnGpu);

} // namespace kiloloop::test

#include "memory_test.moc"
