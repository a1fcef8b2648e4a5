#include "stream/stream.h"

#include "core/error.h"
#include "core/text.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

namespace kiloloop {

bool processAlive(int pid) noexcept {
    return pid > 0 && getpgid(pid) >= 0;
}

FrameTimes FrameTimes::completed(const FrameTimes& ofHeader) const noexcept {
    FrameTimes times{written != Timestamp{} ? written : ofHeader.written,
                     acquired != Timestamp{} ? acquired : ofHeader.acquired};
    if (times.written == Timestamp{}) times.written = Timestamp::now();
    if (times.acquired == Timestamp{}) times.acquired = times.written;
    return times;
}

Stream::Stream(StreamFolder folder, std::string name, Access access, Slicing slicing)
    : m_folder(std::move(folder)), m_name(std::move(name)) {
    const Path path = m_folder.fileOf(m_name);
    // Without O_NONBLOCK, a pipe under a stream's name would hang us.
    m_file = FileDescriptor{open(path.c_str(), (access == Access::Look ? O_RDONLY : O_RDWR) | O_CLOEXEC | O_NONBLOCK)};
    if (!m_file && errno == ENOENT) {
        throw NotReady{fmt::format("There is no stream \"{}\" in {}.", m_name, m_folder.path()),
                       "Start its writer, or check MILK_SHM_DIR."};
    }
    struct stat file{};
    if (!m_file || fstat(m_file.get(), &file) != 0) {
        throw SetupError{
            fmt::format("Cannot open stream \"{}\" ({}): {}.", m_name, path.string(), systemMessage(errno)),
            "A loop needs both read and write permission on its streams."};
    }
    m_inode = file.st_ino;
    std::array<std::byte, sizeof(StreamHeader)> first{};
    const auto got = static_cast<std::size_t>(std::max<ssize_t>(pread(m_file.get(), first.data(), first.size(), 0), 0));
    try {
        m_layout = parseLayout(std::span{first}.first(got), static_cast<std::size_t>(file.st_size));
    } catch (const Error& damage) {
        throw SetupError{fmt::format("Stream \"{}\" is damaged or unsupported: {}.", m_name, damage.what()),
                         fmt::format("Have its writer create {} again.", path.string())};
    }
    if (slicing == Slicing::Ring && !m_layout.ring && m_layout.shape.rank() == 3) {
        m_layout.ring = true;
        m_layout.depth = m_layout.shape[2];
        m_layout.frameBytes /= m_layout.depth;
    }
    m_mapping = std::make_shared<Mapping>(m_file.get(), m_layout.at.end, access == Access::Join);
}

void Stream::requireUsable() const {
    if (const std::string reason = m_layout.refusal(); !reason.empty()) {
        throw SetupError{fmt::format("Stream \"{}\" cannot be used: {}.", m_name, reason),
                         "Have its writer publish real values in host memory."};
    }
}

std::optional<FramePlace> Stream::newest() const noexcept {
    const std::uint64_t number = count();
    if (m_layout.depth == 1) return beingWritten() ? std::nullopt : std::optional{FramePlace{number, 0}};
    const FramePlace place{number, lastSlice()};
    // cnt1 moves just before cnt0. While `write` is set, only the slice's own record shows that they agree.
    const bool agree = !beingWritten() || (m_layout.hasSliceRecords && recordOf(place.slice).number == number);
    return agree && count() == number ? std::optional{place} : std::nullopt;
}

FramePlace Stream::placeOf(std::uint64_t number, FramePlace known) const noexcept {
    const std::size_t depth = m_layout.depth;
    return {number, (known.slice + number % depth + depth - known.number % depth) % depth};
}

bool Stream::intact(FramePlace frame) const noexcept {
    std::atomic_thread_fence(std::memory_order_acquire); // The pixels were read before what follows.
    const std::uint64_t begun = beingWritten() ? 1 : 0;
    const std::uint64_t later = count() - frame.number;
    return later < m_layout.depth - begun && !disturbed();
}

SliceRecord Stream::recordOf(std::size_t slice) const noexcept {
    if (!m_layout.hasSliceRecords) return {};
    return {entry<std::uint64_t>(m_layout.at.sliceCounts, slice),
            {entry<Timestamp>(m_layout.at.sliceWritten, slice), entry<Timestamp>(m_layout.at.sliceAcquired, slice)}};
}

bool Stream::stale() const {
    struct stat file{};
    return stat(m_folder.fileOf(m_name).c_str(), &file) != 0 || file.st_ino != m_inode ||
           static_cast<std::size_t>(file.st_size) != m_layout.at.end || disturbed();
}

bool Stream::lastWrittenByUs() const noexcept {
    if (m_layout.signature == 0) return false;
    const std::uint64_t before = count();
    const auto signedCount = entry<std::uint64_t>(m_layout.signature, 0);
    return signedCount >= before && signedCount <= count() + 1; // It is noted just before the count moves.
}

int Stream::liveWriter() const {
    const int pid = m_layout.semaphores == 0 ? 0 : entry<std::int32_t>(m_layout.at.writerPids, 0);
    return processAlive(pid) ? pid : 0;
}

std::vector<StreamKeyword> Stream::keywords() const {
    std::vector<StreamKeyword> found;
    for (std::size_t slot = 0; slot < m_layout.keywords; ++slot) {
        const auto record = entry<std::array<char, kKeywordBytes>>(m_layout.at.keywords, slot);
        const auto text = [&](std::size_t at, std::size_t most) {
            return std::string{&record[at], strnlen(&record[at], most)};
        };
        const char type = record[kKeywordTypeAt];
        if (type != 'L' && type != 'D' && type != 'S') break;
        StreamKeyword& keyword =
            found.emplace_back(StreamKeyword{text(0, 16), text(kKeywordValueAt, 16), text(48, 80)});
        const std::size_t value = m_layout.at.keywords + slot * kKeywordBytes + kKeywordValueAt;
        if (type == 'L') keyword.value = entry<std::int64_t>(value, 0);
        if (type == 'D') keyword.value = entry<double>(value, 0);
    }
    return found;
}

std::string Stream::keyword(std::string_view name) const {
    for (const StreamKeyword& each : keywords()) {
        if (const auto* text = std::get_if<std::string>(&each.value); text != nullptr && each.name == name)
            return *text;
    }
    return {};
}

} // namespace kiloloop
