#include "stream/layout.h"

#include "core/error.h"
#include "core/text.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kiloloop {
namespace {

constexpr std::array<std::string_view, 4> kVersionNames{"2.00", "1.05", "1.04", "2.01"};
/// With the depth of the history it bounds every sum below, so that none can overflow.
constexpr std::size_t kMaxPixelBytes = std::size_t{1} << 44;

struct Variant {
    std::size_t headerBytes;
    bool padded;
};
/// Builds that all call themselves 2.00: the usual one, that of August 2023, and DAO_COMPAT.
constexpr std::array<Variant, 3> kVariantsOf200{{{384, true}, {384, false}, {4496, true}}};

template <std::size_t N>
std::string textOf(const std::array<char, N>& field) {
    return {field.data(), strnlen(field.data(), N)};
}

bool hasSliceRecords(const StreamHeader& header) {
    return (header.imagetype & 0xF000F) == kTimeRingImageType;
}

StreamSections sectionsOf(const StreamHeader& header, StreamVersion version, Variant variant) {
    std::size_t end = variant.headerBytes;
    const auto next = [&](std::size_t bytes) {
        return std::exchange(end, end + (variant.padded ? roundUp<std::size_t>(bytes, 8) : bytes));
    };
    const std::size_t semaphores = header.sem;
    const std::size_t slices = hasSliceRecords(header) ? header.size[2] : 0;
    constexpr std::array<std::size_t, 4> kBytesPerSemaphore{kSemaphoreBytes, kSemaphoreRecordBytes, 0, kSemaphoreBytes};
    StreamSections at{};
    at.pixels = next(header.location < 0 ? header.imdatamemsize : 0);
    at.keywords = next(kKeywordBytes * header.NBkw);
    at.semaphores = next(kBytesPerSemaphore[static_cast<std::size_t>(version)] * semaphores);
    next(isVersion2(version) ? kSemaphoreBytes : 0); // semlog
    at.readerPids = next(4 * semaphores);
    at.writerPids = next(4 * semaphores);
    next(4 * semaphores); // semctrl
    next(4 * semaphores); // semstatus
    at.trace = next(kTraceBytes * header.NBproctrace);
    at.sliceAcquired = next(sizeof(Timestamp) * slices);
    at.sliceWritten = next(sizeof(Timestamp) * slices);
    at.sliceCounts = next(8 * slices);
    next(std::size_t{48} * header.CBsize); // history records
    at.history = next(header.imdatamemsize * header.CBsize);
    at.end = end;
    return at;
}

StreamSections sectionsOfFile(const StreamHeader& header, StreamVersion version, std::size_t fileSize) {
    const StreamSections usual = sectionsOf(header, version);
    if (usual.end == fileSize) return usual;
    if (isVersion2(version)) {
        for (const Variant variant : kVariantsOf200) {
            if (const StreamSections at = sectionsOf(header, version, variant); at.end == fileSize) return at;
        }
    }
    throw Error{fmt::format("the file has {} bytes, but its header implies {}", fileSize, usual.end)};
}

Shape checkedShape(const StreamHeader& header) {
    if (header.naxis < 1 || header.naxis > 3) throw Error{fmt::format("naxis is {}, not 1 to 3", header.naxis)};
    if (header.datatype < 1 || header.datatype > static_cast<int>(PixelType::F16)) {
        throw Error{fmt::format("datatype is {}, not 1 to 13", header.datatype)};
    }
    Shape shape{std::vector<std::size_t>(header.size.begin(), header.size.begin() + header.naxis)};
    const std::size_t elements = shape.elements();
    if (elements == 0 || elements > kMaxPixelBytes || elements != header.nelement ||
        elements * sizeOf(PixelType{header.datatype}) != header.imdatamemsize) {
        throw Error{fmt::format("size {}, nelement {} and imdatamemsize {} disagree", shape.text(), header.nelement,
                                header.imdatamemsize)};
    }
    if (header.CBsize > kMaxPixelBytes / header.imdatamemsize) {
        throw Error{fmt::format("a history of {} frames is impossible", header.CBsize)};
    }
    return shape;
}

} // namespace

std::string_view nameOf(StreamVersion version) {
    return kVersionNames[static_cast<std::size_t>(version)];
}

std::optional<StreamVersion> streamVersionNamed(std::string_view name) {
    const auto* found = std::ranges::find(kVersionNames, name);
    if (found == kVersionNames.end()) return {};
    return static_cast<StreamVersion>(found - kVersionNames.begin());
}

std::string StreamLayout::refusal() const {
    if (gpu) return fmt::format("its pixels live on GPU {}, and only streams in host memory are supported", *gpu);
    if (isComplex(type))
        return fmt::format("its pixels are complex ({}), and only real ones are supported", nameOf(type));
    return {};
}

StreamSections sectionsOf(const StreamHeader& header, StreamVersion version) {
    return sectionsOf(header, version, {sizeof header, isVersion2(version)});
}

StreamLayout parseLayout(std::span<const std::byte> firstBytes, std::size_t fileSize) {
    StreamHeader header{};
    if (firstBytes.size() < sizeof header) {
        throw Error{fmt::format("the file has {} bytes, fewer than a header", firstBytes.size())};
    }
    std::memcpy(&header, firstBytes.data(), sizeof header);
    const std::optional<StreamVersion> version = streamVersionNamed(textOf(header.version));
    if (!version) {
        throw Error{
            fmt::format("its version is \"{}\", not 2.01, 2.00, 1.05 or 1.04", printable(textOf(header.version)))};
    }
    StreamLayout layout;
    layout.version = *version;
    layout.headerName = textOf(header.name);
    layout.shape = checkedShape(header);
    layout.type = PixelType{header.datatype};
    layout.ring = header.naxis == 3 && (header.imagetype & 0xF) == 1;
    layout.hasSliceRecords = layout.ring && hasSliceRecords(header);
    if (header.location >= 0) layout.gpu = header.location;
    layout.depth = layout.ring ? header.size[2] : 1;
    layout.frameBytes = header.imdatamemsize / layout.depth;
    layout.semaphores = header.sem;
    layout.keywords = header.NBkw;
    layout.historyDepth = header.CBsize;
    layout.created = header.creationtime;
    layout.at = sectionsOfFile(header, *version, fileSize);
    if (header.NBproctrace != 0) layout.signature = layout.at.trace + header.NBproctrace * kTraceBytes - 8;
    return layout;
}

} // namespace kiloloop
