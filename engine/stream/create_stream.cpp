#include "stream/create_stream.h"

#include "core/error.h"
#include "core/host_memory.h"
#include "core/text.h"
#include "stream/semaphores.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>

#include <charconv>
#include <limits>
#include <mutex>

namespace kiloloop {
namespace {

constexpr std::uint16_t kSemaphores = 10;
constexpr std::uint16_t kTraceRecords = 10;
constexpr std::int32_t kKeptByPurge = 1;
constexpr auto kOwnGroup = static_cast<gid_t>(-1);

gid_t groupNamed(const std::string& name) {
    if (name.empty()) return kOwnGroup;
    static std::mutex lookup;
    const std::scoped_lock lock{lookup};
    if (const group* found = getgrnam(name.c_str())) return found->gr_gid;
    gid_t number = 0;
    const char* end = name.data() + name.size();
    if (const auto read = std::from_chars(name.data(), end, number); read.ptr == end && read.ec == std::errc{}) {
        return number;
    }
    throw SetupError{fmt::format("There is no group \"{}\".", name), "Correct 'stream_group'."};
}

StreamHeader makeHeader(std::string_view name, const StreamPlan& plan, StreamVersion version) {
    const Shape shape = plan.streamShape();
    StreamHeader header{};
    nameOf(version).copy(header.version.data(), header.version.size());
    name.copy(header.name.data(), header.name.size() - 1);
    header.naxis = static_cast<std::uint8_t>(shape.rank());
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) header.size[axis] = static_cast<std::uint32_t>(shape[axis]);
    header.nelement = shape.elements();
    header.datatype = static_cast<std::uint8_t>(plan.type);
    header.imagetype = plan.ringDepth != 0 ? kTimeRingImageType : kPlainImageType;
    header.creationtime = header.lastaccesstime = Timestamp::now();
    header.creatorPID = getpid();
    header.ownerPID = plan.permanent ? kKeptByPurge : getpid();
    header.shared = 1;
    header.location = -1;
    header.sem = kSemaphores;
    header.NBproctrace = kTraceRecords;
    header.cnt1 = plan.ringDepth != 0 ? plan.ringDepth - 1 : 0; // So that the first frame lands in slice 0.
    header.NBkw = plan.keywordSlots;
    header.imdatamemsize = header.nelement * sizeOf(plan.type);
    return header;
}

void fillSections(std::byte* file, const StreamHeader& header, const StreamSections& at, const std::string& role) {
    std::memcpy(file, &header, sizeof header);
    for (std::size_t slot = 0; slot < header.NBkw; ++slot)
        file[at.keywords + slot * kKeywordBytes + kKeywordTypeAt] = std::byte{'N'};
    if (!role.empty()) {
        auto* keyword = reinterpret_cast<char*>(file + at.keywords);
        kRoleKeyword.copy(keyword, 15);
        keyword[kKeywordTypeAt] = 'S';
        role.copy(keyword + kKeywordValueAt, 15);
    }
    std::memset(file + at.readerPids, 0xFF, sizeof(std::int32_t) * kSemaphores);
    std::memset(file + at.writerPids, 0xFF, sizeof(std::int32_t) * kSemaphores);
    for (std::size_t record = 0; record < kTraceRecords; ++record) {
        std::memset(file + at.trace + record * kTraceBytes + 48, 0xFF, sizeof(std::int32_t)); // No semaphore index.
    }
}

void makeSemaphores(std::byte* table, const std::string& stem, const StreamStyle& style, gid_t group) {
    for (std::size_t index = 0; index <= kSemaphores; ++index) {
        if (isVersion2(style.version)) {
            sem_init(reinterpret_cast<sem_t*>(table + index * kSemaphoreBytes), 1, 0);
            continue;
        }
        const std::string name = semaphoreName(stem, index, kSemaphores);
        Semaphore{openNamedSemaphore(name, style.mode, group).get()}.drain();
        if (struct stat file{}; style.version == StreamVersion::V105 && index < kSemaphores &&
                                stat(("/dev/shm/sem." + name).c_str(), &file) == 0) {
            std::byte* record = table + index * kSemaphoreRecordBytes;
            std::memcpy(record, &file.st_ino, sizeof file.st_ino);
            name.copy(reinterpret_cast<char*>(record + sizeof file.st_ino), 199);
        }
    }
}

} // namespace

Shape StreamPlan::streamShape() const {
    const std::size_t mostAxes = ringDepth != 0 ? 2 : 3;
    Shape shape = frame;
    while (shape.rank() > mostAxes && shape.axes().back() == 1) shape = shape.withoutSlowest();
    if (shape.rank() > mostAxes) shape = shape.squeezed();
    if (shape.rank() < 2 || (ringDepth != 0 && shape.rank() > 2)) shape = {shape.elements(), 1};
    if (shape.rank() > 3) {
        throw SetupError{fmt::format("An image of {} has more than the three axes of a stream.", frame.text()),
                         "Reshape it."};
    }
    return ringDepth != 0 ? shape.stacked(ringDepth) : shape;
}

bool createStream(const StreamFolder& folder, const std::string& name, const StreamPlan& plan, const StreamStyle& style,
                  Overwrite overwrite) {
    if (overwrite == Overwrite::Refuse && folder.has(name)) return false;
    const Shape shape = plan.streamShape();
    requireHostMemory(static_cast<double>(shape.elements()) * static_cast<double>(sizeOf(plan.type)),
                      fmt::format("Stream \"{}\" ({})", name, shape.text()));
    const Path target = folder.resolvedFileOf(name);
    const std::string headerName = target.stem().stem();
    StreamHeader header = makeHeader(headerName, plan, style.version);
    const StreamSections at = sectionsOf(header, style.version);
    const gid_t group = groupNamed(style.group);
    const auto require = [&](int failure, std::string_view remedy) {
        if (failure == 0) return;
        throw SetupError{fmt::format("Cannot create stream \"{}\" ({}) in {}: {}.", name, shape.text(),
                                     target.parent_path().string(), systemMessage(failure)),
                         std::string{remedy}};
    };
    const auto errorOf = [](int result) { return result < 0 ? errno : 0; };
    constexpr std::string_view kCheckFolder = "Check the folder's permissions and free space.";

    StagedFile staged{target, Overwrite::Allow};
    const FileDescriptor file{open(staged.path().c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    require(errorOf(file.get()), kCheckFolder);
    require(errorOf(fchown(file.get(), static_cast<uid_t>(-1), group)), "Join 'stream_group', or choose another.");
    require(errorOf(fchmod(file.get(), style.mode)), kCheckFolder);
    // Reserved now, or a full tmpfs would raise SIGBUS at some later frame.
    require(posix_fallocate(file.get(), 0, static_cast<off_t>(at.end)), kCheckFolder);
    struct stat made{};
    fstat(file.get(), &made);
    header.inode = made.st_ino;

    const Mapping mapping{file.get(), at.end, true};
    fillSections(mapping.data(), header, at, plan.role);
    makeSemaphores(mapping.data() + at.semaphores, folder.semaphoreStem(headerName), style, group);
    if (overwrite == Overwrite::Allow) {
        staged.commit();
        return true;
    }
    const int failure = errorOf(link(staged.path().c_str(), target.c_str()));
    if (failure != EEXIST) require(failure, kCheckFolder);
    return failure == 0;
}

} // namespace kiloloop
