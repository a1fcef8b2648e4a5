#include "app/calibration_options.h"
#include "app/measuring.h"
#include "app/subcommands.h"
#include "app/terminal.h"
#include "calibration/measuring/delay.h"
#include "core/text.h"
#include "service/calibrating/measuring_fields.h"

namespace kiloloop {

namespace {

int latency(const CommandLine& line) {
    const Json given = measuringFieldsOf(line);
    const StreamFolder folder = StreamFolder::standard();
    const Progress progress = terminalProgress();
    PokingBench bench{
        folder,
        std::array{CameraSpec::ofStream(folder, line.required("sensor"), line.slicing(), calibrationFrom(line))},
        MeasuringFields{given, std::filesystem::current_path()}.limits(line.required("mirror")), progress};
    const StepResponse step = measureDelay(bench, randomPattern(bench.mirror()), progress);

    for (const std::string& warning : bench.mirror().warnings()) tellWarning(warning);
    if (line.has("json")) {
        printJson({{"delay_frames", step.delay},
                   {"delay_error", step.delayError},
                   {"settling_frames", step.settling},
                   {"rate_hz", bench.rateHz()},
                   {"step_response", step.curve}});
    } else {
        printLine(fmt::format("The delay is {:.2f} ± {:.2f} frames at {:.0f} Hz, or {:.2f} ms. The sensor has settled "
                              "to within 5% after {} frames.",
                              step.delay, std::max(step.delayError, 0.01), bench.rateHz(),
                              1e3 * step.delay / bench.rateHz(), step.settling));
    }
    return 0;
}

} // namespace

Subcommand latencySubcommand() {
    return {"latency",
            "Measures the delay from a frame to the one that shows a command made from it.\nThe mirror is left as it "
            "was found.",
            {},
            withCalibrationOptions(withPokingOptions({{"mirror", "STREAM", "The stream to poke", true},
                                                      {"sensor", "STREAM", "The stream to watch", true},
                                                      CommandLine::kRing})),
            latency};
}

} // namespace kiloloop
