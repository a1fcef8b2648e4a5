#pragma once

#include "jobs/bench/workload.h"
#include "stream/stream_writer.h"

namespace kiloloop {

/// Plays a workload's cameras from another process, and times each frame until a stream answers it.
class Stopwatch {
public:
    struct Sample {
        /// Below 0 if no answer came.
        double microseconds;
        double error;
    };

    struct Run {
        std::vector<std::string> cameras;
        std::string answer;
        std::size_t frames = 0;
        Duration period{};
        Duration timeout{};
    };

    /// Makes the cameras' streams.
    static void createCameras(const StreamFolder& folder, const BenchShape& shape, std::span<const std::string> names);

    /// It starts at once.
    Stopwatch(const StreamFolder& folder, const BenchWorkload& workload, const Run& run);
    Stopwatch(const Stopwatch&) = delete;
    Stopwatch& operator=(const Stopwatch&) = delete;
    ~Stopwatch();

    /// Calls `meanwhile` until it has finished. The first frames are left out.
    std::vector<Sample> finish(const std::function<void()>& meanwhile);

private:
    std::shared_ptr<void> m_shared;
    std::span<Sample> m_samples;
    /// 0 once it has ended.
    int m_process = 0;
};

} // namespace kiloloop
