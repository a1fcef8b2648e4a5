#include "core/text.h"
#include "jobs/bench/floor.h"
#include "jobs/bench/workload.h"
#include "loop/loop.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace kiloloop {
namespace {

constexpr Duration kPeriod = 500us;
constexpr std::size_t kUntimedFrames = 50;

struct Sample {
    /// Below 0 if no output came for it.
    double microseconds;
    double error;
};

/// A loop on streams of its own, and a camera for it.
class StreamSetup {
public:
    StreamSetup(const BenchWorkload& workload, const BenchRequest& request, DeviceId device, WaitMode wait)
        : m_workload(workload) {
        const BenchShape& shape = workload.shape();
        m_settings.wiring = {.name = "bench",
                             .inputs = {"camera"},
                             .output = "result",
                             .deviceRequest = {{device}, {}},
                             .wait = wait,
                             .threads = request.threads,
                             .bands = shape.bands};
        if (device.gpu) m_settings.wiring.deviceRequest.backend = BackendKind::Resident;
        m_settings.precision = request.precisions.front();
        m_settings[Role::Matrix] = {.kind = ImageSource::Kind::Taken, .image = workload.matrix()};
        if (workload.modes()) {
            m_settings.wiring.kind = LoopKind::Control;
            m_settings[Role::Modes] = {.kind = ImageSource::Kind::Taken, .image = workload.modes()};
            m_settings.stroke = Bounds{};
            m_settings.gain = BenchWorkload::kTerms.gain;
            m_settings.leak = 1;
            m_settings.interlocks.staleSeconds = 3600;
        }
        createStream(context().folder, "camera",
                     {.frame = {shape.columns / shape.bands}, .ringDepth = shape.bands > 1 ? shape.bands : 0}, {});
        m_loop = std::make_unique<Loop>(context(), m_settings);
        m_loop->start();
        if (workload.modes()) m_loop->close();
    }

    LoopContext context() { return {m_folder.folder(), {}, m_events}; }
    const LoopSettings& settings() const { return m_settings; }
    Loop& loop() const { return *m_loop; }

    /// Has another process send frames and time their results, and calls `meanwhile` until it has finished.
    std::vector<Sample> measure(std::size_t frames, Duration timeout, const std::function<void()>& meanwhile) {
        StreamWriter camera{m_folder.folder(), "camera"};
        const Stream result{m_folder.folder(), "result", Stream::Access::Look};
        const std::size_t bytes = sizeof(Sample) * (frames + kUntimedFrames);
        const std::shared_ptr<void> shared{
            mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0),
            [bytes](void* memory) { munmap(memory, bytes); }};
        const pid_t child = shared.get() == MAP_FAILED ? -1 : fork();
        if (child < 0) throw Error{fmt::format("Cannot start the camera's process: {}.", systemMessage(errno))};
        const std::span samples{static_cast<Sample*>(shared.get()), frames + kUntimedFrames};
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            sendFrames(camera, result, samples, Clock::now() + timeout);
            _exit(0);
        }
        while (waitpid(child, nullptr, WNOHANG) == 0) meanwhile();
        const auto sent = std::span{samples.begin(), std::ranges::find(samples, 0.0, &Sample::microseconds)};
        return {sent.begin() + static_cast<std::ptrdiff_t>(std::min(kUntimedFrames, sent.size() / 4)), sent.end()};
    }

private:
    /// Runs after `fork` in a program with threads, so it must not allocate or lock.
    void sendFrames(StreamWriter& camera, const Stream& result, std::span<Sample> samples,
                    Instant deadline) const noexcept {
        const unsigned bands = m_workload.shape().bands;
        Instant due = Clock::now();
        for (std::size_t index = 0; index < samples.size() && (index < 8 || Clock::now() < deadline); ++index) {
            const std::span<const float> frame = m_workload.frame(index);
            const std::size_t width = frame.size() / bands;
            const std::uint64_t before = result.count();
            Instant sent;
            for (unsigned band = 0; band < bands; ++band) {
                due = std::max(due + (band == 0 ? Duration{kPeriod} : Duration{1ms} / bands), Clock::now());
                while (Clock::now() < due) relaxCpu();
                std::memcpy(camera.begin(), &frame[band * width], width * sizeof(float));
                sent = Clock::now();
                camera.commit();
            }
            while ((result.count() == before || result.beingWritten()) && Clock::now() - sent < 1s) relaxCpu();
            const double microseconds = toMicroseconds(Clock::now() - sent);
            const std::span output{reinterpret_cast<const float*>(result.pixels(0)), m_workload.outputs()};
            samples[index] =
                result.count() == before ? Sample{-1, 0} : Sample{microseconds, m_workload.error(index, output)};
        }
    }

    const BenchWorkload& m_workload;
    TemporaryStreamFolder m_folder;
    EventLog m_events;
    LoopSettings m_settings;
    std::unique_ptr<Loop> m_loop;
};

/// A camera would not have waited, so each period that a result overran counts as a missed frame.
BenchResult summarize(const StreamSetup& pipeline, const BenchShape& shape, std::string variant,
                      std::span<const Sample> samples, const Floor& floor) {
    const Precision precision = pipeline.settings().precision;
    BenchResult result{.shape = shape,
                       .backend = pipeline.loop().status().backend,
                       .precision = precision,
                       .variant = std::move(variant),
                       .floorMicroseconds = floor.microseconds(shape, precision)};
    std::vector<double> times;
    for (const Sample& sample : samples) {
        result.missed +=
            sample.microseconds < 0 ? 1 : static_cast<std::size_t>(sample.microseconds / toMicroseconds(kPeriod));
        result.error = std::max(result.error, sample.error);
        if (sample.microseconds > 0) times.push_back(sample.microseconds);
    }
    result.frames = times.size();
    result.latency = percentilesOf(times);
    return result;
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
                                StreamSetup pipeline{workload, request, device, wait};
                                const std::vector<Sample> samples =
                                    pipeline.measure(request.frames, 2 * request.timeout, rest);
                                results.push_back(summarize(pipeline, workload.shape(),
                                                            std::string{kWaitModeNames[static_cast<std::size_t>(wait)]},
                                                            samples, floor));
                            }
                        });
}

BenchReport runSwapBench(const BenchRequest& request, const Progress& progress) {
    return forEachShape(request, progress,
                        [&](const BenchWorkload& workload, DeviceId device, const Floor& floor, const Progress& step,
                            std::vector<BenchResult>& results) {
                            StreamSetup pipeline{workload, request, device, WaitMode::Spin};
                            const BenchWorkload small{BenchShape::parse("small")};
                            LoopSettings second;
                            second.wiring = {.name = "neighbour",
                                             .inputs = {"camera2"},
                                             .output = "result2",
                                             .deviceRequest = pipeline.settings().wiring.deviceRequest};
                            second[Role::Matrix] = {.kind = ImageSource::Kind::Taken, .image = small.matrix()};
                            createStream(pipeline.context().folder, "camera2", {.frame = {small.shape().columns}}, {});
                            Loop neighbour{pipeline.context(), second};

                            // A copy, so that it is built and uploaded afresh and the answers stay the same.
                            const auto swap = [&] {
                                pipeline.loop().change([&](LoopSettings& settings) {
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
                                const std::vector<Sample> some = pipeline.measure(4000, 3s, [&, &act = disturb] {
                                    if (Clock::now() < next) return rest();
                                    next += 1s;
                                    act();
                                });
                                neighbour.stop();
                                std::ranges::copy(some, std::back_inserter(samples[turn % variants.size()]));
                            }
                            for (std::size_t i = 0; i < variants.size(); ++i)
                                results.push_back(
                                    summarize(pipeline, workload.shape(), variants[i].first, samples[i], floor));
                        });
}

} // namespace kiloloop
