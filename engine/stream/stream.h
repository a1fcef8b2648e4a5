#pragma once

#include "core/file_descriptor.h"
#include "stream/layout.h"
#include "stream/mapping.h"
#include "stream/stream_folder.h"

#include <atomic>
#include <cstring>
#include <memory>
#include <variant>

namespace kiloloop {

/// Which frame, and where it lies.
struct FramePlace {
    std::uint64_t number = 0; // The stream's cnt0 once it was published.
    std::size_t slice = 0;
};

/// When a frame was published and when it was acquired. Zero where that is not known.
struct FrameTimes {
    Timestamp written;
    Timestamp acquired;

    /// Without the times that are as they were for an earlier frame, since some writers leave them standing.
    FrameTimes newSince(const FrameTimes& earlier) const noexcept {
        return {written != earlier.written ? written : Timestamp{},
                acquired != earlier.acquired ? acquired : Timestamp{}};
    }
    /// Fills in what is absent from the header's times, and then from our own clock.
    FrameTimes completed(const FrameTimes& ofHeader) const noexcept;

    bool operator==(const FrameTimes&) const = default;
};

/// What a ring's writer has noted of one slice. All zeros where it notes nothing.
struct SliceRecord {
    std::uint64_t number = 0;
    FrameTimes times;

    bool operator==(const SliceRecord&) const = default;
};

/// milk never sets a ring's flag, so only the reader can say whether a stream with three axes is one.
enum class Slicing : std::uint8_t { AsFlagged, Ring };

struct StreamKeyword {
    std::string name;
    std::variant<std::int64_t, double, std::string> value;
    std::string comment;

    bool operator==(const StreamKeyword&) const = default;
};

/// One mapped stream file, checked on opening. What is `noexcept` here is fit for the frame path.
class Stream {
public:
    enum class Access : std::uint8_t { Look, Join };

    /// To look is to map it read-only. Throws NotReady if it is absent, and SetupError if it is damaged.
    Stream(StreamFolder folder, std::string name, Access access, Slicing slicing = Slicing::AsFlagged);

    const StreamFolder& folder() const noexcept { return m_folder; }
    const std::string& name() const noexcept { return m_name; }
    const StreamLayout& layout() const noexcept { return m_layout; }
    const std::shared_ptr<Mapping>& mapping() const noexcept { return m_mapping; }
    int descriptor() const noexcept { return m_file.get(); }
    std::uint64_t inode() const noexcept { return m_inode; }
    StreamHeader& header() const noexcept { return *reinterpret_cast<StreamHeader*>(m_mapping->data()); }

    /// Throws for complex and GPU-resident streams.
    void requireUsable() const;

    std::uint64_t count() const noexcept { return std::atomic_ref{header().cnt0}.load(std::memory_order_acquire); }
    bool beingWritten() const noexcept { return std::atomic_ref{header().write}.load(std::memory_order_acquire) != 0; }
    std::byte* pixels(std::size_t slice) const noexcept {
        return m_mapping->data() + m_layout.at.pixels + slice * m_layout.frameBytes;
    }

    /// The slice that `cnt1` names at this instant.
    std::size_t lastSlice() const noexcept {
        return std::atomic_ref{header().cnt1}.load(std::memory_order_acquire) % m_layout.depth;
    }
    /// The frame published last, unless a writer is in the way at this instant.
    std::optional<FramePlace> newest() const noexcept;
    /// Where a frame lies, given a later or earlier one.
    FramePlace placeOf(std::uint64_t number, FramePlace known) const noexcept;
    /// Asked after reading a frame: whether the writer has yet to come round to it.
    bool intact(FramePlace frame) const noexcept;
    /// Read these before calling `intact`, so that its answer covers them too.
    SliceRecord recordOf(std::size_t slice) const noexcept;
    FrameTimes headerTimes() const noexcept { return {header().writetime, header().atime}; }

    /// Whether it was truncated or made anew in place, as far as memory shows.
    bool disturbed() const noexcept { return header().creationtime != m_layout.created || m_mapping->lost(); }
    /// Whether it is disturbed, or its name is gone or leads elsewhere. Asks the file system.
    bool stale() const;

    /// Whether the newest frame is from kiloloop, in any process. Those writers keep to the locks on the file.
    bool lastWrittenByUs() const noexcept;
    /// The last process to post it, if that is still alive; otherwise 0.
    int liveWriter() const;
    /// Those before the first unused slot. They have no lock, so one may be half-written.
    std::vector<StreamKeyword> keywords() const;
    /// A string keyword's value; empty where there is none.
    std::string keyword(std::string_view name) const;

    /// Entry `index` of a section, which may be misaligned.
    template <typename T>
    T entry(std::size_t section, std::size_t index) const noexcept {
        T value;
        std::memcpy(&value, m_mapping->data() + section + index * sizeof(T), sizeof value);
        return value;
    }
    template <typename T>
    void setEntry(std::size_t section, std::size_t index, T value) const noexcept {
        std::memcpy(m_mapping->data() + section + index * sizeof(T), &value, sizeof value);
    }

private:
    StreamFolder m_folder;
    std::string m_name;
    FileDescriptor m_file;
    std::uint64_t m_inode = 0;
    StreamLayout m_layout;
    std::shared_ptr<Mapping> m_mapping; // Shared with a GPU that reads it directly.
};

/// Decided by the same test that ImageStreamIO uses.
bool processAlive(int pid) noexcept;

} // namespace kiloloop
