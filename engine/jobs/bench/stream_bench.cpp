#include "core/text.h"
#include "core/threads.h"
#include "jobs/bench/floor.h"
#include "jobs/bench/reporting.h"
#include "jobs/bench/stopwatch.h"
#include "loop/loop.h"

#include <algorithm>

namespace kiloloop {
namespace {

using Sample = Stopwatch::Sample;

constexpr Duration kPeriod = 500us;
constexpr Duration kTailPeriod = 100us;

LoopSettings settingsFor(const BenchWorkload& workload, const BenchRequest& request, DeviceId device, WaitMode wait) {
    const BenchShape& shape = workload.shape();
    LoopSettings settings;
    settings.wiring = {.name = "bench",
                       .inputs = {},
                       .output = "result",
                       .deviceRequest = {{device}, {}},
                       .wait = wait,
                       .threads = request.threads,
                       .bands = shape.bands};
    if (device.gpu) settings.wiring.deviceRequest.backend = BackendKind::Resident;
    for (unsigned i = 0; i < shape.cameras; ++i) settings.wiring.inputs.push_back(fmt::format("camera{}", i));
    settings.sensors.assign(shape.cameras, {.lenslets = shape.lenslets()});
    if (shape.sensor == BenchSensor::Pyramid) {
        Image dark{shape.frameShape()};
        std::ranges::fill(dark.values, BenchWorkload::kPyramidDark);
        settings[Role::Dark] = ImageSource::taken(dark);
        settings.sensor().flux = Flux::Summed;
    }
    settings.precision = request.precisions.front();
    settings[Role::Matrix] = {.kind = ImageSource::Kind::Taken, .image = workload.matrix()};
    if (workload.modes()) settings[Role::Modes] = {.kind = ImageSource::Kind::Taken, .image = workload.modes()};
    if (!shape.controls()) return settings;
    settings.wiring.kind = LoopKind::Control;
    settings.stroke = Bounds{};
    settings.gain = BenchWorkload::kTerms.gain;
    settings.leak = 1;
    settings.interlocks.staleSeconds = 3600;
    return settings;
}

/// A loop on streams of its own, and cameras for it.
class StreamSetup {
public:
    StreamSetup(const BenchWorkload& workload, const BenchRequest& request, DeviceId device, WaitMode wait)
        : m_workload(workload), m_settings(settingsFor(workload, request, device, wait)) {
        Stopwatch::createCameras(m_folder.folder(), workload.shape(), m_settings.wiring.inputs);
        m_loop = std::make_unique<Loop>(context(), m_settings);
        m_loop->start();
        if (workload.shape().controls()) m_loop->close();
    }

    LoopContext context() { return {m_folder.folder(), {}, m_events}; }
    const LoopSettings& settings() const { return m_settings; }
    Loop& loop() const { return *m_loop; }

    /// Has another process send frames and time their results, and calls `meanwhile` until it has finished.
    std::vector<Sample> measure(std::size_t frames, Duration timeout, const std::function<void()>& meanwhile,
                                Duration period = kPeriod) {
        return Stopwatch{m_folder.folder(), m_workload, {m_settings.wiring.inputs, "result", frames, period, timeout}}
            .finish(meanwhile);
    }

private:
    const BenchWorkload& m_workload;
    TemporaryStreamFolder m_folder;
    EventLog m_events;
    LoopSettings m_settings;
    std::unique_ptr<Loop> m_loop;
};

/// A camera would not have waited, so each period that a result overran counts as a missed frame.
BenchResult summarize(const StreamSetup& setup, const BenchShape& shape, std::string variant,
                      std::span<const Sample> samples, const Floor& floor, Duration period = kPeriod) {
    const Precision precision = setup.settings().precision;
    BenchResult result{.shape = shape,
                       .backend = setup.loop().status().backend,
                       .precision = precision,
                       .variant = std::move(variant),
                       .floorMicroseconds = floor.microseconds(shape, precision)};
    std::vector<double> times;
    for (const Sample& sample : samples) {
        result.missed +=
            sample.microseconds < 0 ? 1 : static_cast<std::size_t>(sample.microseconds / toMicroseconds(period));
        result.error = std::max(result.error, sample.error);
        if (sample.microseconds > 0) times.push_back(sample.microseconds);
    }
    result.frames = times.size();
    result.latency = percentilesOf(times);
    result.p9999 = quantileOf(times, 0.9999);
    for (const Histogram& stage : std::span{setup.loop().metrics().stages}.subspan(1))
        result.stageTails.push_back(stage.percentiles().p999);
    return result;
}

/// Spins for each frame of `camera`, spins on for `work`, and answers.
void echo(const std::stop_token& stop, const Stream& camera, StreamWriter& answer, Duration work) {
    for (std::uint64_t seen = 0; !stop.stop_requested(); relaxCpu()) {
        if (camera.count() < seen + camera.layout().depth) continue;
        seen = camera.count();
        for (const Instant end = Clock::now() + work; Clock::now() < end;) relaxCpu();
        answer.begin();
        answer.commit();
    }
}

using ShapeRun =
    std::function<void(const BenchWorkload&, DeviceId, const Floor&, const Progress&, std::vector<BenchResult>&)>;

BenchReport forEachShape(const BenchRequest& request, const Progress& progress, const ShapeRun& run) {
    const DeviceId device = benchDevices(request)[0];
    BenchReport report{device, describeHardware({&device, 1}, request.threads), {}};
    for (std::size_t index = 0; index < request.shapes.size(); ++index) {
        const BenchShape& shape = request.shapes[index];
        const Progress step = progress.step(index, request.shapes.size());
        step.report(0, shape.name);
        const BenchWorkload workload{shape};
        run(workload, device, Floor{device, request.threads, matrixBytes(shape, Precision::F32)}, step, report.results);
    }
    return report;
}

void rest() {
    std::this_thread::sleep_for(10ms);
}

} // namespace

BenchReport runStreamBench(const BenchRequest& request, const Progress& progress) {
    return forEachShape(request, progress,
                        [&](const BenchWorkload& workload, DeviceId device, const Floor& floor,
                            const Progress& /*step*/, std::vector<BenchResult>& results) {
                            for (const WaitMode wait : {WaitMode::Auto, WaitMode::Semaphore, WaitMode::Spin}) {
                                StreamSetup setup{workload, request, device, wait};
                                const std::vector<Sample> samples =
                                    setup.measure(request.frames, 2 * request.timeout, rest);
                                results.push_back(summarize(setup, workload.shape(),
                                                            std::string{kWaitModeNames[static_cast<std::size_t>(wait)]},
                                                            samples, floor));
                            }
                        });
}

BenchReport runTailBench(const BenchRequest& request, const Progress& progress) {
    if (usableCores() < 4)
        throw SetupError{fmt::format("The tail needs four cores that spin, and this process has {}.", usableCores())};
    return forEachShape(
        request, progress,
        [&](const BenchWorkload& workload, DeviceId device, const Floor& floor, const Progress& step,
            std::vector<BenchResult>& results) {
            const BenchShape& shape = workload.shape();
            StreamSetup setup{workload, request, device, WaitMode::Auto};
            const double usual =
                summarize(setup, shape, {}, setup.measure(3000, 1s, rest, kTailPeriod), floor).latency.p50;

            const StreamFolder folder = setup.context().folder;
            Stopwatch::Run bare{{}, "bare", request.frames, kTailPeriod, request.timeout};
            for (const std::string& camera : setup.settings().wiring.inputs) bare.cameras.push_back("bare_" + camera);
            Stopwatch::createCameras(folder, shape, bare.cameras);
            createStream(folder, bare.answer, {.frame = {workload.outputs()}}, {});
            const Stream camera{folder, bare.cameras.back(), Stream::Access::Look};
            StreamWriter answer{folder, bare.answer};
            const std::jthread thread{echo, std::cref(camera), std::ref(answer), fromSeconds(usual / 1e6)};
            Stopwatch ofThread{folder, workload, bare};

            const Instant begun = Clock::now();
            const auto report = [&] {
                step.report(toSeconds(Clock::now() - begun) / toSeconds(request.frames * kTailPeriod), shape.name);
                rest();
            };
            results.push_back(summarize(setup, shape, "auto",
                                        setup.measure(request.frames, request.timeout, report, kTailPeriod), floor,
                                        kTailPeriod));
            BenchResult control = summarize(setup, shape, "spin", ofThread.finish(rest), floor, kTailPeriod);
            control.backend = "bare-thread";
            control.error = control.floorMicroseconds = 0;
            control.stageTails.clear();
            results.push_back(control);
        });
}

BenchReport runSwapBench(const BenchRequest& request, const Progress& progress) {
    return forEachShape(
        request, progress,
        [&](const BenchWorkload& workload, DeviceId device, const Floor& floor, const Progress& step,
            std::vector<BenchResult>& results) {
            StreamSetup setup{workload, request, device, WaitMode::Spin};
            const BenchWorkload small{BenchShape::parse("small")};
            LoopSettings second;
            second.wiring = {.name = "neighbour",
                             .inputs = {"other_camera"},
                             .output = "other_result",
                             .deviceRequest = setup.settings().wiring.deviceRequest};
            second[Role::Matrix] = {.kind = ImageSource::Kind::Taken, .image = small.matrix()};
            createStream(setup.context().folder, "other_camera", {.frame = {small.shape().columns}}, {});
            Loop neighbour{setup.context(), second};

            // A copy, so that it is built and uploaded afresh and the answers stay the same.
            const auto swap = [&] {
                setup.loop().change([&](LoopSettings& settings) {
                    settings[Role::Matrix] = ImageSource::taken(*workload.matrix());
                    return "Swapped.";
                });
            };
            const auto toggle = [&] {
                neighbour.status().state == LoopState::Stopped ? neighbour.start() : neighbour.stop();
            };
            const std::array<std::pair<const char*, std::function<void()>>, 3> variants{
                {{"undisturbed", [] {}}, {"swaps", swap}, {"neighbour", toggle}}};
            constexpr std::size_t kTurns = 3 * variants.size();
            std::array<std::vector<Sample>, variants.size()> samples;
            for (std::size_t turn = 0; turn < kTurns; ++turn) {
                const auto& [name, disturb] = variants[turn % variants.size()];
                step.report(static_cast<double>(turn) / kTurns, name);
                Instant next = Clock::now() + 200ms;
                const std::vector<Sample> some = setup.measure(4000, 3s, [&, &act = disturb] {
                    if (Clock::now() < next) return rest();
                    next += 1s;
                    act();
                });
                neighbour.stop();
                std::ranges::copy(some, std::back_inserter(samples[turn % variants.size()]));
            }
            for (std::size_t i = 0; i < variants.size(); ++i)
                results.push_back(summarize(setup, workload.shape(), variants[i].first, samples[i], floor));
        });
}

} // namespace kiloloop
