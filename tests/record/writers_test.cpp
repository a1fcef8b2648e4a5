#include "stream/ring_follower.h"
#include "support/site.h"
#include "support/suite.h"

#include <fmt/format.h>

#include <QRandomGenerator>

namespace kiloloop::test {

namespace {

/// Another program's way of writing a ring, one step at a time, so that a reader can look between any two.
class ForeignWriter {
public:
    enum class Stamps : std::uint8_t { None, Header, Slices };
    /// Lets the reader look, perhaps or surely, and says whether it did.
    using Look = std::function<bool(bool surely)>;

    ForeignWriter(const Stream& stream, QRandomGenerator& random, bool lowersFlagEarly, Look look)
        : m_stream(stream), m_lowersFlagEarly(lowersFlagEarly), m_look(std::move(look)),
          m_stamps(static_cast<Stamps>(random.bounded(stream.layout().hasSliceRecords ? 3 : 2))),
          m_sliceFirst(random.bounded(2) == 0), m_slice(stream.layout().depth - 1) {}

    /// Each frame holds its own number, and then its place among all the frames, which is also its time.
    void write(std::uint64_t jump = 0, bool restartsSlices = false) {
        StreamHeader& header = m_stream.header();
        m_number += 1 + jump;
        m_slice = restartsSlices ? 0 : (m_slice + 1) % m_stream.layout().depth;
        const std::array<double, 2> pixels{static_cast<double>(m_number), static_cast<double>(++m_serial)};
        const Timestamp time{m_serial, 0};
        header.write = 1;
        std::memcpy(m_stream.pixels(m_slice), pixels.data(), sizeof pixels);
        if (m_stamps == Stamps::Header) header.writetime = time;
        if (m_stamps == Stamps::Slices) {
            m_stream.setEntry(m_stream.layout().at.sliceWritten, m_slice, time);
            m_stream.setEntry(m_stream.layout().at.sliceCounts, m_slice, m_number);
        }

        (m_sliceFirst ? header.cnt1 : header.cnt0) = m_sliceFirst ? m_slice : m_number;
        header.write = m_lowersFlagEarly ? 0 : 1;
        const bool looked = jump == 0 && !restartsSlices && m_look(false);
        (m_sliceFirst ? header.cnt0 : header.cnt1) = m_sliceFirst ? m_number : m_slice;
        header.write = 0;
        m_look(looked); // A recorder that finds the counters apart looks again at once.
    }

    void restartCounter() { m_number = 0; }
    std::uint64_t number() const { return m_number; }
    Stamps stamps() const { return m_stamps; }

private:
    const Stream& m_stream;
    bool m_lowersFlagEarly;
    Look m_look;
    Stamps m_stamps;
    bool m_sliceFirst;
    std::size_t m_slice;
    std::uint64_t m_number = 0;
    std::int64_t m_serial = 0;
};

} // namespace

class WritersTest : public QObject {
    Q_OBJECT

private slots:
    void everyFrameIsRightOrCounted() {
        for (unsigned seed = 1; seed <= 150; ++seed) {
            QRandomGenerator random{seed};
            Site site;
            const std::size_t depth = random.bounded(4, 40);
            const bool flagged = random.bounded(2) == 0;
            const bool erratic = random.bounded(3) != 0;
            site.create("s", flagged ? Shape{2, 1} : Shape{2, 1, depth}, PixelType::F64, flagged ? depth : 0);
            const Stream stream{site.streams(), "s", Stream::Access::Join, Slicing::Ring};
            RingFollower follower{stream, RingFollower::From::Start};

            std::vector<std::array<double, 4>> seen; // The number and time that it was given, then its two values.
            std::uint64_t lost = 0;
            const auto look = [&] {
                follower.catchUp([&](const FollowedFrame& frame) {
                    auto& row = seen.emplace_back(
                        std::array<double, 4>{static_cast<double>(frame.number), frame.times.written.inSeconds()});
                    std::memcpy(&row[2], frame.pixels.data(), frame.pixels.size());
                    lost += frame.lostBefore;
                });
            };
            const double attention = erratic ? random.bounded(1.0) : 1;
            // With the flag down between the two counters, a jump of one would look just like a frame.
            ForeignWriter writer{stream, random, !erratic, [&](bool surely) {
                                     const bool looks = surely || random.bounded(1.0) < attention;
                                     if (looks) look();
                                     return looks;
                                 }};
            double lastUpset = 0;
            for (int frame = 0; frame < 200; ++frame) {
                // Two upsets that cancel before the reader has seen a frame between them leave no trace in the
                // counters.
                const bool upset = erratic && random.bounded(20) == 0 && !seen.empty() && seen.back()[2] > lastUpset;
                const bool restarts = upset && random.bounded(3) == 0;
                writer.write(upset && !restarts ? random.bounded(1, random.bounded(2) == 0 ? 5 : 1000) : 0, restarts);
                if (upset) lastUpset = static_cast<double>(writer.number());
            }
            for (int frame = 0; frame < 3; ++frame, look()) writer.write();

            const QByteArray which = "seed " + QByteArray::number(seed);
            double last = 0;
            for (const auto& [number, time, ownNumber, ownTime] : seen) {
                QVERIFY2(number == ownNumber && ownTime > std::exchange(last, ownTime),
                         which + fmt::format(": {} as {}", ownNumber, number).c_str());
                const bool ours = std::abs(time - unixSeconds()) < 1000;
                const auto stamps = writer.stamps();
                QVERIFY2(stamps == ForeignWriter::Stamps::Slices   ? time == ownTime
                         : stamps == ForeignWriter::Stamps::Header ? ours || time >= ownTime
                                                                   : ours,
                         which);
            }
            QVERIFY2(seen.size() + lost == writer.number(), which);
            QVERIFY2(erratic || lost == 0, which);
        }
    }

    void aCounterThatBeginsAfreshIsFollowed() {
        for (unsigned seed = 1; seed <= 30; ++seed) {
            QRandomGenerator random{seed};
            Site site;
            site.create("s", {2, 1}, PixelType::F64, 8);
            const Stream stream{site.streams(), "s", Stream::Access::Join};
            RingFollower follower{stream, RingFollower::From::Start};
            ForeignWriter writer{stream, random, false, [](bool) { return false; }};
            std::size_t right = 0;
            std::size_t wrong = 0;
            const int restartAt = random.bounded(10, 40);
            for (int frame = 0; frame < 60; ++frame) {
                if (frame == restartAt) writer.restartCounter();
                writer.write(0, frame == restartAt);
                follower.catchUp([&](const FollowedFrame& got) {
                    const double own = *reinterpret_cast<const double*>(got.pixels.data());
                    ++(own == static_cast<double>(got.number) ? right : wrong);
                });
            }
            QCOMPARE(std::pair(right, wrong), std::pair(std::size_t{60}, std::size_t{0}));
        }
    }

    void theOrderOfPostAndCountLosesNothingOnDisk() {
        for (const bool postsFirst : {false, true}) {
            Site site;
            EventLog events;
            site.create("s", {1, 1, 64});
            Recorder recorder{
                site.streams(), {.streams = {"s"}, .folder = site.file("night"), .slicing = Slicing::Ring}, events};
            const Stream stream{site.streams(), "s", Stream::Access::Join, Slicing::Ring};
            const StreamSemaphores semaphores{stream};
            Values sent;
            for (std::size_t slice = 0; slice < 50; ++slice) {
                std::memcpy(stream.pixels(slice), &sent.emplace_back(static_cast<float>(slice)), sizeof(float));
                if (postsFirst) semaphores.postAll();
                std::atomic_ref{stream.header().cnt1}.store(slice);
                std::atomic_ref{stream.header().cnt0}.store(slice + 1);
                if (!postsFirst) semaphores.postAll();
            }
            recorder.finish();
            QCOMPARE(recorder.totals().lost, 0U);
            QCOMPARE(valuesOf(readImage(*std::filesystem::directory_iterator{site.file("night")})), sent);
        }
    }
};

[[maybe_unused]] const bool kWriters = registerSuite<WritersTest>("writers");

} // namespace kiloloop::test

#include "writers_test.moc"
