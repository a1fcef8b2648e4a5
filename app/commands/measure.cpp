#include "app/calibration_options.h"
#include "app/measuring.h"
#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "image/fits.h"
#include "service/calibrating/measuring_fields.h"

namespace kiloloop {

namespace {

Json measureStreams(const CommandLine& line, const MeasuringFields& fields) {
    const PokeLimits limits = fields.limits(line.required("mirror"));
    const ResponseOptions options = fields.optionsOfMeasure();
    requireFitsWritable(fields.out(), fields.overwrite());

    const StreamFolder folder = StreamFolder::standard();
    const Progress progress = terminalProgress();
    PokingBench bench{
        folder,
        std::array{CameraSpec::ofStream(folder, line.required("sensor"), line.slicing(), calibrationFrom(line))},
        limits, progress};
    const Response response = measureResponse(bench, options, progress);
    writeFits(fields.out(), response.stack, fields.overwrite());
    for (const std::string& warning : response.warnings) tellWarning(warning);
    return toJson(response);
}

int measure(const CommandLine& line) {
    const Json given = measuringFieldsOf(line);
    const MeasuringFields fields{given, std::filesystem::current_path()};
    fields.requireFitForMeasure();
    for (const CommandLine::Option& option : withCalibrationOptions({{"mirror"}, {"sensor"}, {"ring"}})) {
        if (line.has("loop") && line.has(option.name))
            line.refuse(fmt::format("With --loop, the loop's own setting takes the place of --{}.", option.name));
    }
    const Json answer =
        line.has("loop") ? askEngine(line, "measure", line.required("loop"), given) : measureStreams(line, fields);
    if (line.has("json")) {
        printJson(answer);
    } else {
        printLine(fmt::format("Saved a response of {} to {}.",
                              Shape{answer["shape"].get<std::vector<std::size_t>>()}.text(),
                              line.path("out").string()));
        printLine(describeResponse(answer));
    }
    return 0;
}

} // namespace

Subcommand measureSubcommand() {
    return {"measure",
            "Measures a response matrix: a sensor frame for each actuator, for unit stroke.\nThe mirror is left as it "
            "was found.",
            {},
            withCalibrationOptions(
                withResponseOptions({{"mirror", "STREAM", "The stream to poke"},
                                     {"sensor", "STREAM", "The stream to watch"},
                                     {"loop", "NAME", "Instead of those, the mirror and the sensors of this open loop"},
                                     {"out", "FILE", "Where to save it", true},
                                     {"modes", "F", "Poke these modes instead of the actuators"},
                                     CommandLine::kRing})),
            measure};
}

} // namespace kiloloop
