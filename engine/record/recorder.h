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
    using Marker = std::function<void(const std::string& stream)>;

    struct Request {
        std::vector<std::string> streams;
        Path folder;
        /// Of each stream; nothing to go on until it is destroyed.
        std::optional<std::size_t> frames;
        /// Called on the writing thread at least every second, and at the end, for what else belongs with the frames.
        std::function<void(const std::string& stamp)> writeNotes;
        /// The names of a frame's values, given its stream and how many they are; empty where they have none.
        std::function<std::vector<std::string>(const std::string& stream, std::size_t values)> nameValues;
        Slicing slicing = Slicing::AsFlagged;
        /// Calls `mark` for each stream while its writer is between two frames, so that streams that are written
        /// together begin and end together.
        std::function<void(const Marker& mark)> betweenFrames;
    };

    struct Totals {
        std::uint64_t frames = 0;
        std::uint64_t lost = 0;
        std::uint64_t files = 0;
        /// Of the frames that have been written.
        std::uint64_t bytes = 0;
        bool ended = false;
        /// Why it ended early; empty if nothing failed.
        std::string failure;
    };

    /// Every frame published after this returns is recorded, or counted as lost.
    Recorder(StreamFolder streams, Request request, EventLog& events);
    ~Recorder() { finish(); }

    const Path& folder() const { return m_request.folder; }
    double startTime() const { return m_startTime; }
    Totals totals() const;
    /// Any thread. Records this stream too or, if it is recorded already, looks at once whether it has been made anew.
    void add(const std::string& stream);
    /// Writes what it holds, and waits for that.
    void finish();

private:
    /// Makes an event of it, and gives its text.
    std::string reportFailure(const std::exception& error) const;
    void markTaps(void (StreamTap::*mark)());
    /// With `m_mutex` held, once the threads run.
    StreamTap& makeTap(const std::string& stream);
    void startReading(StreamTap& tap);
    void save(Cube& cube, unsigned& filesSoFar) const;
    void read(StreamTap& tap, const std::stop_token& stop);
    void enqueue(Cube cube);
    void countLost(const std::string& stream, std::uint64_t frames, std::string_view why);
    void write();

    StreamFolder m_streams;
    Request m_request;
    EventLog& m_events;
    double m_startTime = unixSeconds();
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
    bool m_finishing = false;
    Totals m_totals;
    std::vector<std::jthread> m_readers;
    std::jthread m_writer;
};

} // namespace kiloloop
