#pragma once

#include "core/histogram.h"
#include "core/progress.h"
#include "device/device_id.h"
#include "image/pixel_type.h"
#include "mvm/matrix.h"
#include "sensor/lenslets.h"

namespace kiloloop {

/// What a frame holds: the floats that are multiplied, or a camera's 16-bit pixels. A pyramid's lose a dark and are
/// divided by their sum; a Shack-Hartmann's are spots, on a square grid.
enum class BenchSensor : std::uint8_t { Values, Pyramid, ShackHartmann };

struct BenchShape {
    std::string name;
    std::size_t rows = 0;
    std::size_t columns = 0;
    /// Above 0, the rows are modes, which a controller and a second matrix turn into this many commands.
    std::size_t actuators = 0;
    /// Above 1, a frame arrives in parts over a millisecond, and is timed from the last.
    unsigned bands = 1;
    BenchSensor sensor = BenchSensor::Values;
    /// Each has an equal part of the columns.
    unsigned cameras = 1;

    bool controls() const { return actuators != 0 || sensor != BenchSensor::Values; }
    /// Of one camera.
    Shape frameShape() const;
    PixelType pixelType() const { return sensor == BenchSensor::Values ? PixelType::F32 : PixelType::U16; }
    /// Of one Shack-Hartmann; none for another sensor.
    Lenslets lenslets() const;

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
    double p9999 = 0;
    /// To device, multiply and from device; zeros for a baseline.
    std::array<double, 3> stageMedians{};
    /// Of a loop on streams: each stage's own p99.9 but the wait's, which shows where the tail arises.
    std::vector<double> stageTails;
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

    /// Over the median of OpenBLAS on the CPU, and on a GPU of milk, or for centroids of the cuBLAS graph; 0 where that
    /// was not run.
    double speedUp(const BenchResult& result) const;
};

/// Every backend beside its baselines, from host buffer to host buffer, in alternating rounds.
BenchReport runBench(const BenchRequest& request, const Progress& progress);

/// A real loop, from another process's write of the input to its sight of the output, for both kinds of wait.
BenchReport runStreamBench(const BenchRequest& request, const Progress& progress);

/// The same at 2 kHz: undisturbed, with a new matrix every second, and beside a loop that starts and stops.
BenchReport runSwapBench(const BenchRequest& request, const Progress& progress);

/// The same at 10 kHz with default settings, beside a bare thread that spins for as long and then answers, which shows
/// how much of the tail is the host's.
BenchReport runTailBench(const BenchRequest& request, const Progress& progress);

} // namespace kiloloop
