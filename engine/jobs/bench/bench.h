#pragma once

#include "core/histogram.h"
#include "core/progress.h"
#include "device/device_id.h"
#include "mvm/matrix.h"

namespace kiloloop {

struct BenchShape {
    std::string name;
    std::size_t rows = 0;
    std::size_t columns = 0;
    /// Above 0, the rows are modes, which a controller and a second matrix turn into this many commands.
    std::size_t actuators = 0;
    /// Above 1, a frame arrives in parts over a millisecond, and is timed from the last.
    unsigned bands = 1;

    static std::vector<BenchShape> all();
    /// A name, or ROWSxCOLUMNS.
    static BenchShape parse(std::string_view text);
};

struct BenchRequest {
    std::vector<BenchShape> shapes;
    /// Nothing for the CPU and the first GPU that runs no loop.
    std::optional<DeviceId> device;
    std::vector<Precision> precisions{Precision::F32, Precision::F16};
    unsigned threads = 1;
    /// Each contender stops at whichever comes first.
    std::size_t frames = 3000;
    Duration timeout = 1s;
};

struct BenchResult {
    BenchShape shape;
    std::string backend;
    Precision precision = Precision::F32;
    /// How a loop on streams was run, such as "spin"; otherwise empty.
    std::string variant;
    std::size_t frames = 0;
    std::size_t missed = 0;
    Percentiles latency;
    /// To device, multiply and from device; zeros for a baseline.
    std::array<double, 3> stageMedians{};
    /// The worst frame's, relative, in the 2-norm, against float64.
    double error = 0;
    double floorMicroseconds = 0;
};

struct BenchReport {
    /// The GPU if there is one.
    DeviceId device;
    /// What was measured on, as a sentence.
    std::string hardware;
    std::vector<BenchResult> results;

    /// Over milk's median on a GPU, or OpenBLAS's on the CPU; 0 where that was not run.
    double speedUp(const BenchResult& result) const;
};

/// Every backend beside its baselines, from host buffer to host buffer, in alternating rounds.
BenchReport runBench(const BenchRequest& request, const Progress& progress);

/// A real loop, from another process's write of the input to its sight of the output, for both kinds of wait.
BenchReport runStreamBench(const BenchRequest& request, const Progress& progress);

/// The same at 2 kHz: undisturbed, with a new matrix every second, and beside a loop that starts and stops.
BenchReport runSwapBench(const BenchRequest& request, const Progress& progress);

} // namespace kiloloop
