#include "jobs/bench/bench.h"

#include "jobs/bench/contender.h"
#include "jobs/bench/floor.h"
#include "jobs/bench/gpu_probes.h"
#include "jobs/bench/reporting.h"

#include <algorithm>
#include <map>

namespace kiloloop {
namespace {

constexpr Duration kGap = 150us;
constexpr Duration kReadout = 1ms;
constexpr std::size_t kRounds = 3;
constexpr std::size_t kWarmFrames = 30;
constexpr std::size_t kMinFramesInRound = 4;

void spinUntil(Instant moment) {
    while (Clock::now() < moment) relaxCpu();
}

struct Tally {
    std::vector<double> microseconds;
    std::array<std::vector<double>, 3> stages;
    double error = 0;
};

Duration timeFrame(Contender& contender, const BenchWorkload& workload, std::size_t index, std::span<float> output) {
    std::ranges::fill(output, NAN);
    spinUntil(Clock::now() + kGap);
    workload.present(index);
    Instant arrived = Clock::now();
    // A contender that falls behind the bands pays for it: the clock starts when the last one is due.
    const unsigned bands = workload.shape().bands;
    for (unsigned band = 0; band + 1 < bands; ++band) {
        contender.earlyBand(band);
        spinUntil(arrived += kReadout / bands);
    }
    contender.finishFrame(output);
    return Clock::now() - arrived;
}

void runRound(Contender& contender, const BenchWorkload& workload, const BenchRequest& request, Tally& tally) {
    AlignedVector<float> output(workload.outputs());
    if (contender.device.gpu) releaseL2(GpuContext::of(*contender.device.gpu));
    contender.begin();
    const Instant begun = Clock::now();
    const Duration allowed = request.timeout / kRounds * (contender.device.gpu ? 4 : 1);
    for (std::size_t index = 0, timed = 0; timed < divideUp(request.frames, kRounds); ++index) {
        const Duration spent = Clock::now() - begun;
        if (timed >= kMinFramesInRound && spent > allowed) break;
        const Duration time = timeFrame(contender, workload, index, output);
        const std::optional<DeviceTimes> stages = contender.deviceTimes();
        contender.afterFrame();
        tally.error = std::max(tally.error, workload.error(index, output));
        if (index < kWarmFrames && spent < allowed / 10) continue;
        ++timed;
        tally.microseconds.push_back(toMicroseconds(time));
        if (!stages) continue;
        tally.stages[0].push_back(toMicroseconds(stages->toDevice));
        tally.stages[1].push_back(toMicroseconds(stages->multiply));
        tally.stages[2].push_back(toMicroseconds(stages->fromDevice));
    }
    contender.end();
}

Contenders contendersFor(const BenchWorkload& workload, const BenchRequest& request,
                         std::span<const DeviceId> devices) {
    std::vector<std::vector<MvmSpec>> byPrecision;
    for (const Precision precision : request.precisions) {
        byPrecision.emplace_back();
        for (std::size_t camera = 0; camera < workload.shape().cameras; ++camera)
            byPrecision.back().push_back(workload.spec(precision, camera));
    }
    Contenders contenders;
    for (const DeviceId& device : devices) {
        if (device.gpu) addGpuBaselines(contenders, workload, GpuContext::of(*device.gpu));
        if (!device.gpu) contenders.push_back(makeOpenBlasContender(workload, request.threads));
        for (const std::vector<MvmSpec>& specs : byPrecision) {
            if (device.gpu && specs[0].matrix->precision() == Precision::F32) {
                contenders.push_back(makeOurContender(workload.sensor(), specs, BackendKind::Cublas, device, 1));
            }
            contenders.push_back(makeOurContender(workload.sensor(), specs,
                                                  device.gpu ? BackendKind::Resident : BackendKind::Cpu, device,
                                                  request.threads));
        }
    }
    return contenders;
}

/// Of a baseline that was run in two layouts, only the better stays.
void addResult(std::vector<BenchResult>& results, BenchResult result) {
    const auto same = std::ranges::find_if(results, [&](const BenchResult& other) {
        return other.backend == result.backend && other.precision == result.precision;
    });
    if (same == results.end()) return results.push_back(std::move(result));
    if (result.latency.p50 < same->latency.p50) *same = std::move(result);
}

} // namespace

double BenchReport::speedUp(const BenchResult& result) const {
    const bool onCpu = result.backend == "cpu" || result.backend == "openblas";
    const char* onGpu = result.shape.sensor == BenchSensor::ShackHartmann ? "cublas-graph" : "milk";
    const auto baseline = std::ranges::find_if(results, [&](const BenchResult& other) {
        return other.shape.name == result.shape.name && other.backend == (onCpu ? "openblas" : onGpu);
    });
    return baseline != results.end() ? baseline->latency.p50 / result.latency.p50 : 0;
}

BenchReport runBench(const BenchRequest& request, const Progress& progress) {
    const std::vector<DeviceId> devices = benchDevices(request);
    BenchReport report{devices[0], describeHardware(devices, request.threads), {}};
    double largest = 0;
    for (const BenchShape& shape : request.shapes) largest = std::max(largest, matrixBytes(shape, Precision::F32));
    requireHostMemory(2.5 * largest, "The largest shape");
    std::map<std::string, Floor> floors;
    for (const DeviceId& device : devices) floors.try_emplace(device.name(), device, request.threads, largest);

    for (std::size_t index = 0; index < request.shapes.size(); ++index) {
        const BenchShape& shape = request.shapes[index];
        const Progress step = progress.step(index, request.shapes.size());
        step.report(0, shape.name);
        const BenchWorkload workload{shape};
        const Contenders contenders = contendersFor(workload, request, devices);
        std::vector<Tally> tallies(contenders.size());
        for (std::size_t turn = 0; turn < kRounds * contenders.size(); ++turn) {
            step.report(static_cast<double>(turn) / static_cast<double>(kRounds * contenders.size()), shape.name);
            runRound(*contenders[turn % contenders.size()], workload, request, tallies[turn % contenders.size()]);
        }
        std::vector<BenchResult> results;
        for (std::size_t i = 0; i < contenders.size(); ++i) {
            const Contender& contender = *contenders[i];
            BenchResult result{.shape = shape,
                               .backend = contender.name,
                               .precision = contender.precision,
                               .frames = tallies[i].microseconds.size(),
                               .latency = percentilesOf(tallies[i].microseconds),
                               .p9999 = quantileOf(tallies[i].microseconds, 0.9999),
                               .error = tallies[i].error,
                               .floorMicroseconds =
                                   floors.at(contender.device.name()).microseconds(shape, contender.precision)};
            std::ranges::transform(tallies[i].stages, result.stageMedians.begin(),
                                   [](const auto& times) { return percentilesOf(times).p50; });
            addResult(results, result);
        }
        report.results.insert(report.results.end(), results.begin(), results.end());
    }
    return report;
}

} // namespace kiloloop
