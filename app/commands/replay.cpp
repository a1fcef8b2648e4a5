#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "loop/settings.h"
#include "service/playback/recorded_night.h"
#include "service/svg.h"
#include "tuning/tuner.h"

namespace kiloloop {

namespace {

void plot(const Path& file, std::span<const ReplayResult> results, Overwrite overwrite) {
    SvgPlot chart{.low = HUGE_VAL, .high = 0, .logarithmic = true};
    for (const ReplayResult& result : results) {
        chart.lines.push_back({result.modes, result.controller});
        for (const double rms : result.modes) {
            if (rms > 0 && std::isfinite(rms))
                std::tie(chart.low, chart.high) = std::pair{std::min(chart.low, rms), std::max(chart.high, rms)};
        }
    }
    if (!(chart.low < chart.high)) std::tie(chart.low, chart.high) = std::pair{1e-3, 1};
    writeFile(file, svgPlot(chart) + '\n', overwrite);
}

int replayNight(const CommandLine& line) {
    if (line.has("plot")) requireWritable(line.path("plot"), line.overwrite());
    const Progress progress = terminalProgress();
    const RecordedNight night =
        RecordedNight::read({CommandLine::pathOf(line.words()[0]), line.text("loop").value_or(""),
                             line.numberIfGiven("delay", 1, LawCalibration::kMaxTunedDelay),
                             line.whole("frames", 100, 1'000'000'000).value_or(60'000)},
                            progress.part(0, 0.1));
    const double gain = line.number("gain", 1e-6, 2, night.gain.value_or(LoopSettings{}.gain));
    const double leak = line.number("leak", 0, 1, night.leak.value_or(LoopSettings{}.leak));
    const std::vector<ReplayResult> results = replay(night.open, night.delay, gain, leak, progress.part(0.1, 1));
    if (line.has("plot")) plot(line.path("plot"), results, line.overwrite());

    Json answer{{"frames", night.open.frames()},
                {"modes", night.open.modes},
                {"delay_frames", night.delay},
                {"gain", gain},
                {"leak", leak}};
    std::vector<std::vector<std::string>> rows{{"controller", "residual rms", "of the integrator's"}};
    for (const ReplayResult& result : results) {
        answer["controllers"][result.controller] = {{"residual_rms", result.rms}, {"modes_rms", result.modes}};
        const auto shown = [](double value) { return std::isfinite(value) ? fmt::format("{:.3g}", value) : "-"; };
        rows.push_back({result.controller, std::isfinite(result.rms) ? shown(result.rms) : "diverges",
                        shown(result.rms / results[1].rms)});
    }
    if (line.has("json")) {
        printJson(answer);
        return 0;
    }
    printLine(fmt::format(
        "Over the later half of {} frames of {} modes, with a delay of {:g} frames, a gain of {:g} and a leak of {:g}:",
        night.open.frames(), night.open.modes, night.delay, gain, leak));
    printTable(rows);
    if (const std::size_t needed = 2 * Tuner::kMinFramesToFit; night.open.frames() < needed)
        printLine(fmt::format("Tuning shows what it can do only with {} frames or more.", needed));
    return 0;
}

} // namespace

Subcommand replaySubcommand() {
    return {"replay",
            "Tells what each controller would have left of a recorded night.",
            {{"NIGHT", "A folder from 'ctl record', or a table with a row of open-loop values for each frame"}},
            {{"delay", "D", "In frames (default: the recorded loop's; 2 for a table)"},
             {"gain", "G", "Of the plain integrator (default: the recorded loop's, or 0.3)"},
             {"leak", "L", "Likewise (or 0.01)"},
             {"loop", "NAME", "Which, if the folder has several"},
             {"frames", "N", "Use only the last so many (default 60000)"},
             {"plot", "FILE", "Save each mode's residual as an SVG picture"},
             CommandLine::kJson,
             CommandLine::kForce},
            replayNight};
}

} // namespace kiloloop
