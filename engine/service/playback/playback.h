#pragma once

#include "loop/settings.h"
#include "record/recorded_stream.h"
#include "service/playback/recorded_log.h"
#include "service/session.h"
#include "service/status.h"
#include "stream/stream_writer.h"

#include <mutex>

namespace kiloloop {

/// A recording, or any FITS file, that stands in for an engine: it puts the frames of one instant on streams of its
/// own, and answers questions as the engine would have then. It commands nothing. Any thread.
class Playback final : public Session {
public:
    /// Of a recording's folder, or of one FITS file.
    explicit Playback(const Path& path);

    /// The files of each stream. They, and the four below, never change.
    const std::map<std::string, std::set<Path>>& files() const { return m_files; }
    /// In Unix seconds if it is timed, and otherwise in frames.
    double begin() const { return m_begin; }
    double end() const { return m_end; }
    bool timed() const { return m_timed; }
    /// By how much the frames' clock, which is TAI, is ahead of Unix time.
    double clockOffset() const { return m_clockOffset; }

    void seek(double time);

    Json ask(const Json& request) override;
    bool ownsEngine() const override { return false; }

private:
    struct Track {
        RecordedStream frames;
        /// How many frames the panels look back over.
        std::size_t depth = 1;
        std::unique_ptr<StreamWriter> writer;
    };
    struct RecordedLoop {
        Path calibration;
        LoopSettings settings;
        std::uint64_t generation = 0;
        std::unique_ptr<Histogram> latency = std::make_unique<Histogram>();
    };

    void publish(const std::string& name, Track& track, double from, double to, bool jumped);
    /// Visits the last `most` frames of a loop's ring, within that many seconds before now.
    void visitRecent(const std::string& loop, Ring ring, double seconds, std::size_t most,
                     const RecordedStream::Visitor& visitor);
    void followCalibration(const std::string& name, RecordedLoop& loop);
    LoopSummary summaryOf(const std::string& name, RecordedLoop& loop);
    RecordedLoop& loopIn(const Json& request);

    std::map<std::string, std::set<Path>> m_files;
    RecordedLog m_log;
    double m_begin = HUGE_VAL;
    double m_end = -HUGE_VAL;
    bool m_timed = true;
    double m_clockOffset = 0;
    TemporaryStreamFolder m_folder;

    std::mutex m_mutex;
    std::map<std::string, Track> m_tracks;
    std::map<std::string, RecordedLoop> m_loops;
    double m_now = -HUGE_VAL;
    std::vector<LoopSummary> m_summaries;
};

} // namespace kiloloop
