#pragma once

#include "core/event_log.h"
#include "loop/loop_observer.h"
#include "stream/create_stream.h"

#include <map>
#include <set>

namespace kiloloop {

/// How the log names a calibration that comes into force. Stored recordings have these words, so they must not change.
inline constexpr std::string_view kInForce = "Now in force: calibration/";

/// What a recording keeps besides frames: the events, and each calibration with the frame at which it began.
class RecordingNotes {
public:
    RecordingNotes(std::string loop, Path folder, StreamStyle style, const EventLog& events)
        : m_loop(std::move(loop)), m_folder(std::move(folder)), m_style(std::move(style)), m_events(events) {}

    /// Any thread. It does not wait for the disk.
    void add(const CalibrationInForce& news);
    /// For the recorder's writing thread. Throws if the disk fails, or cannot keep up.
    void write(const std::string& stamp);

private:
    struct Pending {
        LoopSettings settings;
        std::uint64_t firstFrame = 0;
        double unixSeconds = 0;
    };

    /// Returns the file's name.
    std::string save(const LoopSettings& settings, const std::string& stamp);

    std::string m_loop;
    Path m_folder;
    StreamStyle m_style;
    const EventLog& m_events;

    std::mutex m_mutex;
    std::vector<Pending> m_pending;
    std::set<const Image*> m_pendingImages;
    std::size_t m_pendingBytes = 0;
    bool m_overflowed = false;
    /// By loop.
    std::map<std::string, std::weak_ptr<const Calibration>> m_lastAdded;

    std::uint64_t m_revision = 0;
    std::map<std::string, unsigned> m_saved;
    /// An image is saved once, however many calibrations share it.
    std::map<std::weak_ptr<const Image>, std::string, std::owner_less<>> m_imageFiles;
};

} // namespace kiloloop
