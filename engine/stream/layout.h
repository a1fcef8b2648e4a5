#pragma once

#include "core/clock.h"
#include "image/pixel_type.h"
#include "image/shape.h"

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace kiloloop {

/// The first bytes of every ImageStreamIO file, under the library's own field names.
struct StreamHeader {
    std::array<char, 32> version;
    std::array<char, 80> name;
    std::uint8_t naxis;
    std::array<std::uint32_t, 3> size;
    std::uint64_t nelement;
    std::uint8_t datatype;
    std::uint64_t imagetype;
    Timestamp creationtime;
    Timestamp lastaccesstime;
    Timestamp atime;
    Timestamp writetime;
    std::int32_t creatorPID;
    std::int32_t ownerPID;
    std::uint8_t shared;
    std::uint64_t inode;
    std::int8_t location;
    std::uint8_t status;
    std::uint64_t flag;
    std::uint8_t logflag;
    std::uint16_t sem;
    std::uint16_t NBproctrace;
    std::uint64_t cnt0;
    std::uint64_t cnt1;
    std::uint64_t cnt2;
    std::uint8_t write;
    std::uint16_t NBkw;
    std::uint32_t CBsize;
    std::uint32_t CBindex;
    std::uint64_t CBcycle;
    std::uint64_t imdatamemsize;
    std::array<std::uint8_t, 64> cudaMemHandle;
};
static_assert(sizeof(StreamHeader) == 384 && offsetof(StreamHeader, cnt0) == 264);

inline constexpr std::uint64_t kPlainImageType = 0x2;
inline constexpr std::uint64_t kTimeRingImageType = 0x20001;
inline constexpr std::size_t kKeywordTypeAt = 16;
inline constexpr std::size_t kKeywordValueAt = 24;
inline constexpr std::size_t kKeywordBytes = 128;
inline constexpr std::size_t kSemaphoreBytes = 32;
inline constexpr std::size_t kSemaphoreRecordBytes = 208;
inline constexpr std::size_t kTraceBytes = 64;

enum class StreamVersion : std::uint8_t { V200, V105, V104, V201 };

/// From 2.00 on, semaphores lie in the file and sections are padded.
constexpr bool isVersion2(StreamVersion version) {
    return version == StreamVersion::V200 || version == StreamVersion::V201;
}

std::string_view nameOf(StreamVersion version);
std::optional<StreamVersion> streamVersionNamed(std::string_view name);

/// Where each section of the file begins. In 1.04 and 1.05 all but the pixels can be misaligned.
struct StreamSections {
    std::size_t pixels, keywords, semaphores, readerPids, writerPids, trace;
    std::size_t sliceAcquired, sliceWritten, sliceCounts, history, end;
};

/// A private, checked copy of a stream's geometry: the header itself can change under us.
struct StreamLayout {
    StreamVersion version = StreamVersion::V200;
    std::string headerName;
    Shape shape;
    PixelType type = PixelType::F32;
    bool ring = false;
    bool hasSliceRecords = false;
    /// The CUDA device that holds the pixels, where the file does not.
    std::optional<int> gpu;
    /// Slices in a ring, otherwise 1.
    std::size_t depth = 1;
    std::size_t frameBytes = 0;
    std::size_t semaphores = 0;
    std::size_t keywords = 0;
    std::size_t historyDepth = 0;
    /// Where a writer of ours notes its count: in the last trace record, which stays marked as empty. 0 if there is
    /// none.
    std::size_t signature = 0;
    Timestamp created;
    StreamSections at{};

    Shape frameShape() const { return ring ? shape.withoutSlowest() : shape; }
    /// Why kiloloop cannot use the pixels; empty if it can.
    std::string refusal() const;
};

/// The sections of a file as the library of that version makes it.
StreamSections sectionsOf(const StreamHeader& header, StreamVersion version);

/// Checks every field that an offset depends on. Throws an Error that says what is wrong, without the stream's name.
StreamLayout parseLayout(std::span<const std::byte> firstBytes, std::size_t fileSize);

} // namespace kiloloop
