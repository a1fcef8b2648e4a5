#include "stream/stream_writer.h"

#include "core/error.h"
#include "core/prefetch.h"
#include "core/text.h"
#include "stream/create_stream.h"

#include <fcntl.h>

namespace kiloloop {
namespace {

/// Each lock is one byte of the file.
enum class Lock : std::uint8_t { Reserved, Driven, Made };

bool setLock(const Stream& stream, Lock which, short type) noexcept {
    const flock range{.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(which), .l_len = 1};
    return fcntl(stream.descriptor(), F_OFD_SETLK, &range) == 0;
}

[[noreturn]] void refuseSecondWriter(const Stream& stream, std::string_view who) {
    const int pid = stream.liveWriter();
    throw SetupError{fmt::format("Stream \"{}\" already has a writer: {}{}.", stream.name(), who,
                                 pid != 0 ? fmt::format(" (last written by process {})", pid) : ""),
                     "Stop that writer, or choose another stream."};
}

} // namespace

StreamWriter::StreamWriter(const StreamFolder& folder, const std::string& name)
    : m_stream(folder, name, Stream::Access::Join), m_semaphores(m_stream), m_pid(getpid()), m_count(m_stream.count()) {
    m_stream.requireUsable();
    m_stream.mapping()->touchAll();
}

void StreamWriter::reserve() const {
    if (!setLock(m_stream, Lock::Reserved, F_WRLCK)) refuseSecondWriter(m_stream, "it is another loop's output");
    if (!processAlive(m_stream.header().ownerPID)) m_stream.header().ownerPID = m_pid;
}

void StreamWriter::unreserve() const noexcept {
    release();
    setLock(m_stream, Lock::Reserved, F_UNLCK);
}

void StreamWriter::claimAsMaker() const {
    if (setLock(m_stream, Lock::Made, F_WRLCK)) return;
    throw SetupError{
        fmt::format("Stream \"{}\" belongs to another engine's {}.", m_stream.name(), m_stream.keyword(kRoleKeyword)),
        "End that engine, or choose another name."};
}

void StreamWriter::drive() {
    WriterWatch watch;
    drive(watch, WriterWatch::Purpose::Driving);
}

void StreamWriter::drive(WriterWatch& watch, WriterWatch::Purpose purpose) {
    driveIf([&] { return watch.awaitStillness(m_stream, purpose); });
}

void StreamWriter::driveIfStill(WriterWatch& watch) {
    driveIf([&] {
        watch.look(m_stream);
        return watch.stillnessNeeded(WriterWatch::Purpose::Driving) == 0ns;
    });
}

void StreamWriter::driveAgain(WriterWatch& watch) {
    const bool undisturbed = std::exchange(m_hasDriven, false) && !intruded();
    driveIf([&] { return undisturbed || watch.awaitStillness(m_stream, WriterWatch::Purpose::Driving); });
    m_hasDriven = true;
}

void StreamWriter::driveIf(const std::function<bool()>& still) {
    if (!setLock(m_stream, Lock::Driven, F_WRLCK))
        refuseSecondWriter(m_stream, "a running or closed loop, or a measurement, is driving it");
    m_count = m_stream.count();
    if (still()) return;
    release();
    refuseSecondWriter(m_stream, "another program is advancing it, or was a moment ago");
}

void StreamWriter::release() const noexcept {
    setLock(m_stream, Lock::Driven, F_UNLCK);
}

bool StreamWriter::drivenByAnother() const noexcept {
    flock range{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(Lock::Driven), .l_len = 1};
    return fcntl(m_stream.descriptor(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

void StreamWriter::prepare() const noexcept {
    const StreamLayout& layout = m_stream.layout();
    prefetch<true>({m_stream.pixels((m_slice + 1) % layout.depth), layout.frameBytes});
}

std::byte* StreamWriter::begin() noexcept {
    StreamHeader& header = m_stream.header();
    std::atomic_ref{header.write}.store(1, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst); // No pixel may change before readers can see the flag.
    m_slice = (header.cnt1 + 1) % m_stream.layout().depth;
    return m_stream.pixels(m_slice);
}

void StreamWriter::keepHistory() const noexcept {
    const StreamLayout& layout = m_stream.layout();
    StreamHeader& header = m_stream.header();
    const std::size_t bytes = layout.frameBytes * layout.depth;
    const std::size_t slot = (std::size_t{header.CBindex} + 1) % layout.historyDepth;
    std::memcpy(m_stream.mapping()->data() + layout.at.history + slot * bytes, m_stream.pixels(0), bytes);
    if (slot == 0) ++header.CBcycle;
    header.CBindex = static_cast<std::uint32_t>(slot);
}

void StreamWriter::commit(const FrameOrigin& origin) noexcept {
    const StreamLayout& layout = m_stream.layout();
    StreamHeader& header = m_stream.header();
    if (layout.historyDepth != 0) keepHistory();
    const Timestamp written = Timestamp::now();
    const Timestamp acquired = origin.acquired.value_or(written);
    header.writetime = written;
    header.atime = acquired;
    m_count = m_stream.count() + 1 + origin.lostBefore;
    if (layout.signature != 0) m_stream.setEntry(layout.signature, 0, m_count);
    if (layout.hasSliceRecords) {
        m_stream.setEntry(layout.at.sliceAcquired, m_slice, acquired);
        m_stream.setEntry(layout.at.sliceWritten, m_slice, written);
        m_stream.setEntry(layout.at.sliceCounts, m_slice, m_count);
    }
    // MagAO-X takes cnt1 for a slice in anything with three axes.
    std::atomic_ref{header.cnt1}.store(layout.shape.rank() == 3 ? m_slice : origin.inputNumber,
                                       std::memory_order_release);
    std::atomic_ref{header.cnt0}.store(m_count, std::memory_order_release);
    std::atomic_ref{header.write}.store(0, std::memory_order_release);
    m_semaphores.postAll();
    for (std::size_t index = 0; index < layout.semaphores; ++index) {
        // Only when it changes: readers check their claims in the same cache line.
        if (m_stream.entry<std::int32_t>(layout.at.writerPids, index) != m_pid) {
            m_stream.setEntry(layout.at.writerPids, index, m_pid);
        }
    }
}

} // namespace kiloloop
