#include "app/measuring.h"
#include "app/subcommands.h"
#include "app/terminal.h"
#include "core/text.h"
#include "service/calibrating/measuring_fields.h"

namespace kiloloop {

namespace {

int calibrate(const CommandLine& line) {
    line.numberIfGiven("cut", 0, 0.999999); // Checked here too, so that a mistake counts as wrong usage.
    const std::string& loop = line.words()[0];
    const Json answer = askEngine(line, "calibrate", loop, measuringFieldsOf(line));
    if (line.has("json")) {
        printJson(answer);
        return 0;
    }
    std::vector<std::string> readback;
    for (const Json& each : answer["readback"])
        readback.push_back(fmt::format("{} at {:.0f}%", each["mode"].get<int>(), 100 * each["gain"].get<double>()));
    printLine(describeResponse(answer));
    if (answer["took_reference"] == true)
        printLine("The loop had no reference, so the light as it is now has been taken for that.");
    printLine(fmt::format("These modes were poked, and came back: {}.", fmt::join(readback, ", ")));
    printLine(fmt::format("Loaded {} modes, and saved them with a report in {}. Now run 'kiloloop ctl close {}'.",
                          answer["modes"].get<int>(), textOf(answer["folder"]), loop));
    return 0;
}

} // namespace

Subcommand calibrateSubcommand() {
    return {"calibrate",
            "Calibrates a running, open control loop, checks the result and loads it.\nIf it fails or is cancelled, "
            "the mirror and the loop are left as they were.",
            {{"LOOP", "The loop's name"}},
            withResponseOptions(
                {{"out", "DIR", "Where to save the calibration and its report", true},
                 {"kind", "KIND", "Control a basis of kl, zernike or fourier modes (default: the response's own)"},
                 {"count", "N", "Only so many of those"},
                 {"influence", "F", "Make those through these influence functions"},
                 {"modes", "F", "Or control this basis"},
                 {"slave", nullptr, "Have the weak actuators at the edge follow their neighbours"},
                 {"cut", "C", "Keep singular values above C times the largest (default 0.07; for a basis, as invert)"},
                 {"regularize", "R", "Instead, damp them smoothly from R times the largest down"}}),
            calibrate};
}

} // namespace kiloloop
