#pragma once

#include "core/files.h"
#include "core/progress.h"
#include "tracks/batch_searcher.h"
#include "tracks/scores.h"

namespace kiloloop::tracks {

struct FoundEvent {
    /// Its place among the files, or the toy events.
    std::size_t number = 0;
    std::shared_ptr<const Collision> collision;
    std::vector<Track> tracks;
    std::vector<bool> ghosts;
};

struct TrackJob {
    std::vector<Path> files;
    /// Made up, and taken after the files.
    std::size_t toyEvents = 0;
    /// Empty for every GPU that runs no loop, or else the CPU.
    std::vector<DeviceId> devices;
    /// See BatchSearcher.
    unsigned threads = 0;
    /// Cycles the input until there have been that many events.
    std::optional<std::size_t> repeat;
    bool sweep = false;
    /// Smaller batches than the devices would choose.
    std::size_t mostBatchHits = SIZE_MAX;
    /// Each is told once for each distinct event, in order.
    std::function<void(const FoundEvent&)> found;
    std::function<void(std::size_t number, const std::string& reason)> refused;

    std::size_t distinctEvents() const { return files.size() + toyEvents; }
};

struct LaunchTiming {
    unsigned threads = 0;
    double meanMilliseconds = 0;
    double deviationMilliseconds = 0;
};

struct TrackReport {
    std::vector<DeviceId> devices;
    std::size_t events = 0;
    std::size_t tracks = 0;
    std::size_t refused = 0;
    /// Sorting and searching, on the device that took longest.
    double searchSeconds = 0;
    /// Searching and transfers.
    double transferSeconds = 0;
    /// The whole job, with reading, packing and writing.
    double totalSeconds = 0;
    Scores scores;
    /// Of the first batch, on the first device.
    std::vector<LaunchTiming> sweep;
};

/// The files themselves, and each folder's by name.
std::vector<Path> eventFiles(std::span<const Path> paths);

TrackReport findTracks(const TrackJob& job, const Progress& progress);

} // namespace kiloloop::tracks
