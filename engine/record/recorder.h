#pragma once

#include "core/counter.h"
#include "core/event_log.h"
#include "record/stream_tap.h"

#include <condition_variable>
#include <list>
#include <map>

namespace kiloloop {

/// Records streams to FITS cubes. Each stream has a thread that only reads, and one more thread writes, so a slow
/// disk costs memory before it costs frames, and never touches whoever writes the streams.
class Recorder {
public:
    struct Request {
        std::vector<std::string> streams;
        Path folder;
        /// Of each stream; nothing to go on until it is destroyed.
        std::optional<std::size_t> frames;
        /// Called on the writing thread at least every second, and at the end, for what else belongs with the frames.
        std::function<void(const std::string& stamp)> writeNotes;
    };

    struct Totals {
        std::uint64_t frames = 0;
        std::uint64_t lost = 0;
        std::uint64_t files = 0;
        bool ended = false;
        /// Empty unless the disk made it end.
        std::string failure;
    };

    /// Every frame published after this returns is recorded, or counted as lost.
    Recorder(const StreamFolder& streams, Request request, EventLog& events);
    ~Recorder() { finish(); }

    const Path& folder() const { return m_request.folder; }
    Totals totals() const;
    /// Writes what it holds, and waits for that.
    void finish();

private:
    void read(StreamTap& tap, const std::stop_token& stop);
    void enqueue(Cube cube);
    void countLost(const std::string& stream, std::uint64_t frames, std::string_view why);
    void write();

    Request m_request;
    EventLog& m_events;
    /// When it began, as it stands in every file's name.
    std::string m_stamp;
    std::list<StreamTap> m_taps;
    mutable std::mutex m_mutex;
    std::condition_variable m_changed;
    std::deque<Cube> m_queue;
    std::size_t m_queuedBytes = 0;
    /// By stream, the frames lost since the last cube that was queued.
    std::map<std::string, std::uint64_t> m_dropped;
    std::size_t m_reading = 0;
    Totals m_totals;
    std::vector<std::jthread> m_readers;
    std::jthread m_writer;
};

} // namespace kiloloop
