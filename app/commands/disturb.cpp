#include "app/subcommands.h"
#include "app/terminal.h"
#include "config/key_value.h"
#include "config/typed_value.h"
#include "simulator/disturbance.h"

namespace kiloloop {

namespace {

int disturb(const CommandLine& line) {
    Disturbance disturbance{.rms = line.number("rms", 1e-30, 1e30),
                            .wind = line.numberIfGiven("wind", 0, 1e3),
                            .rateHz = line.number("rate", 10, 1e5, 1000),
                            .length = line.lifetime()};
    disturbance.toneHz = line.numberIfGiven("tone", 1e-3, disturbance.rateHz / 2);

    PokeLimits limits{.mirror = line.words()[0], .actuators = line.image("actuators")};
    if (line.has("stroke")) limits.stroke = KeyValue{"--stroke", parseTypedValue(line.required("stroke")), {}}.bounds();
    playDisturbance(StreamFolder::standard(), limits, disturbance, terminalProgress());
    return 0;
}

} // namespace

Subcommand disturbSubcommand() {
    return {"disturb",
            "Plays turbulence or a tone on a mirror's channel, until it is interrupted.\nThe channel is then as it was "
            "found.",
            {{"STREAM", "The channel"}},
            {{"rms", "A", "Its size, in the mirror's units", true},
             {"wind", "W", "The wind, as a multiple of one actuator in 80 ms (default 1)"},
             {"tone", "HZ", "A tone of tip, instead of turbulence or, with --wind, beside it"},
             {"rate", "HZ", "Frames a second (default 1000)"},
             {"actuators", "F", "Move only the cells that are not 0 in this"},
             {"stroke", "S", "Refuse peaks beyond plus or minus that, or [low, high]"},
             CommandLine::kSeconds},
            disturb};
}

} // namespace kiloloop
