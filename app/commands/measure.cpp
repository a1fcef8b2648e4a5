#include "app/commands/calibration_options.h"
#include "app/subcommands.h"
#include "app/terminal.h"
#include "calibration/measuring/response.h"
#include "config/configuration.h"
#include "config/key_value.h"
#include "core/text.h"
#include "image/fits.h"

namespace kiloloop {
namespace {

int measure(const CommandLine& line) {
    MeasureRequest request{.mirror = line.required("mirror"),
                           .sensor = line.required("sensor"),
                           .amplitude = line.number("amplitude", 1e-30, 1e30),
                           .zonal = line.has("zonal"),
                           .calibration = calibrationFrom(line),
                           .slicing = line.slicing()};
    request.frames = static_cast<unsigned>(line.whole("frames", 1, 100'000).value_or(request.frames));
    if (line.has("stroke"))
        request.stroke = KeyValue{"--stroke", parseTypedValue(line.required("stroke")), {}}.bounds();

    const Path out = line.path("out");
    requireFitsWritable(out, line.overwrite());

    const Response response = measureResponse(StreamFolder::standard(), request, terminalProgress());
    writeFits(out, response.stack, line.overwrite());
    if (line.has("json"))
        printJson({{"delay_frames", response.delayFrames},
                   {"shape", jsonArray(response.stack.shape.axes(), std::identity{})}});
    if (!line.has("json")) {
        printLine(fmt::format("Saved a response of {} to {}. The delay is {} frames.", response.stack.shape.text(),
                              out.string(), response.delayFrames));
    }
    return 0;
}

} // namespace

Subcommand measureSubcommand() {
    return {"measure",
            "Measures a response matrix: a sensor frame for each actuator, for unit stroke.\nThe mirror is left as it "
            "was found.",
            {},
            withCalibrationOptions({{"mirror", "STREAM", "The stream to poke", true},
                                    {"sensor", "STREAM", "The stream to watch", true},
                                    {"amplitude", "A", "How far each actuator is pushed and pulled", true},
                                    {"out", "FILE", "Where to save it", true},
                                    {"stroke", "S", "Refuse pokes beyond plus or minus that, or [low, high]"},

                                    {"zonal", nullptr, "Poke one actuator at a time, not Hadamard patterns"},
                                    {"frames", "N", "Frames for each push and pull (default 2)"},
                                    CommandLine::kRing,
                                    CommandLine::kJson,
                                    CommandLine::kForce}),
            measure};
}

} // namespace kiloloop
