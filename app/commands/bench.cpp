#include "jobs/bench/bench.h"

#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "jobs/bench/gpu_probes.h"
#include "realtime/loop_metrics.h"
#include "realtime/wait_planner.h"

namespace kiloloop {
namespace {

bool variesTheWait(const BenchResult& result) {
    return std::ranges::count(kWaitModeNames, result.variant) != 0;
}

Json resultJson(const BenchResult& result) {
    Json json{{"shape", result.shape.name},
              {"rows", result.shape.rows},
              {"columns", result.shape.columns},
              {"backend", result.backend},
              {"precision", nameOf(result.precision)},
              {"frames", result.frames},
              {"p50_us", result.latency.p50},
              {"p99_us", result.latency.p99},
              {"p99.9_us", result.latency.p999},
              {"p99.99_us", result.p9999},
              {"max_us", result.latency.max},
              {"error", result.error},
              {"floor_us", result.floorMicroseconds}};
    if (result.stageMedians[1] > 0) json["stages_us"] = result.stageMedians;
    if (result.variant.empty()) return json;
    json[variesTheWait(result) ? "wait" : "variant"] = result.variant;
    json["missed"] = result.missed;
    json["stages_p99.9_us"] = result.stageTails;
    return json;
}

std::string describeRun(const BenchResult& result) {
    std::string text =
        fmt::format("{}{}, {} missed", variesTheWait(result) ? "wait = " : "", result.variant, result.missed);
    for (std::size_t i = 0; i < result.stageTails.size(); ++i)
        text += fmt::format("{} {} {:.1f}", i == 0 ? "; p99.9 of" : ",", kStageNames[i + 1], result.stageTails[i]);
    return text;
}

void printReport(const BenchReport& report) {
    const auto time = [](double microseconds) { return fmt::format("{:8.1f}", microseconds); };
    std::vector<std::vector<std::string>> rows{{"shape", "backend", "", "frames", "  p50 us", "     p99", "   p99.9",
                                                "  p99.99", "     max", "   floor", "error", "speed-up", ""}};
    for (const BenchResult& result : report.results) {
        const double speedUp = report.speedUp(result);
        const bool staged = result.stageMedians[1] > 0 && result.backend != "cpu";
        rows.push_back({result.shape.name, result.backend, std::string{nameOf(result.precision)},
                        std::to_string(result.frames), time(result.latency.p50), time(result.latency.p99),
                        time(result.latency.p999), time(result.p9999), time(result.latency.max),
                        time(result.floorMicroseconds), fmt::format("{:.0e}", result.error),
                        speedUp > 0 ? fmt::format("{:.2f}x", speedUp) : "",
                        !result.variant.empty() ? describeRun(result)
                        : staged ? fmt::format("in, multiply, out: {:.1f}", fmt::join(result.stageMedians, " + "))
                                 : ""});
    }
    printLine(report.hardware);
    printTable(rows);
}

int benchPrimitives(const CommandLine& line, std::optional<DeviceId> named) {
    const DeviceId device = devicesForJob(named ? std::vector{*named} : std::vector<DeviceId>{})[0];
    if (!device.gpu)
        throw SetupError{"--primitives compares with CUDA's libraries, so it needs a GPU that runs no loop."};
    parallel::Executor gpu{device};
    const std::vector<PrimitiveResult> results = timePrimitives(gpu);
    if (line.has("json")) {
        printJson({{"device", device.name()}, {"results", jsonArray(results, [](const PrimitiveResult& result) {
                                                   return Json{
                                                       {"name", result.name},
                                                       {"gb_per_s", result.gigabytesPerSecond},
                                                       {"baseline", result.baseline},
                                                       {"baseline_gb_per_s", result.baselineGigabytesPerSecond}};
                                               })}});
        return 0;
    }
    for (const PrimitiveResult& result : results) {
        printLine(fmt::format("{:8} {:5.0f} GB/s, {:3.0f}% of {} ({:.0f} GB/s)", result.name, result.gigabytesPerSecond,
                              100 * result.gigabytesPerSecond / result.baselineGigabytesPerSecond, result.baseline,
                              result.baselineGigabytesPerSecond));
    }
    return 0;
}

int bench(const CommandLine& line) {
    BenchRequest request;
    if (line.has("device")) request.device = DeviceId::parse(line.required("device"));
    if (line.has("primitives")) return benchPrimitives(line, request.device);
    for (const std::string& shape : line.texts("shape")) request.shapes.push_back(BenchShape::parse(shape));
    if (request.shapes.empty() && (line.has("swaps") || line.has("tail")))
        request.shapes = {BenchShape::parse(line.has("tail") ? "pyramid" : "modal")};
    if (request.shapes.empty()) request.shapes = BenchShape::all();
    if (const std::optional<std::string> precision = line.text("precision")) {
        std::erase_if(request.precisions, [&](Precision each) { return nameOf(each) != lowercase(*precision); });
        if (request.precisions.empty()) line.refuse("--precision must be f32 or f16.");
    }
    request.threads = static_cast<unsigned>(line.whole("threads", 1, 256).value_or(request.threads));
    if (line.has("tail")) {
        request.frames = 3'000'000;
        request.timeout = 1h;
    }
    if (const std::optional<std::size_t> frames = line.whole("frames", 1, 10'000'000)) {
        request.frames = *frames;
        request.timeout = 1h;
    }
    const BenchReport report = (line.has("streams") ? runStreamBench
                                : line.has("tail")  ? runTailBench
                                : line.has("swaps") ? runSwapBench
                                                    : runBench)(request, terminalProgress());
    if (!line.has("json")) printReport(report);
    if (line.has("json"))
        printJson({{"device", report.device.name()},
                   {"hardware", report.hardware},
                   {"results", jsonArray(report.results, resultJson)}});
    return 0;
}

} // namespace

Subcommand benchSubcommand() {
    return {
        "bench",
        "Times every backend beside its baselines, and checks each against float64.\n"
        "On a GPU the speed-up is over milk's sequence, or for centroids over cuBLAS; on the CPU it is over OpenBLAS.",
        {},
        {{"device", "D", "Only this device (default: the CPU, and a GPU that runs no loop)"},
         {"shape", "S", "A name from docs/performance.md, such as modal or shack40, or ROWSxCOLUMNS; repeatable"},
         {"precision", "P", "Only f32, or only f16"},
         {"threads", "N", "CPU threads (default 1)"},
         {"frames", "N", "Frames to time (default: 3000, or fewer where they are slow)"},
         {"streams", nullptr, "Time a real loop from another process, for each kind of wait"},
         {"swaps", nullptr, "The same, while matrices are swapped and another loop starts and stops"},
         {"tail", nullptr, "The same for 3,000,000 frames at 10 kHz, beside a bare spinning thread; needs 4 cores"},
         {"primitives", nullptr, "Time forEach, reduce and matVec beside CUDA's libraries"},
         CommandLine::kJson},
        bench};
}

} // namespace kiloloop
