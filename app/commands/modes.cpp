#include "app/subcommands.h"
#include "app/terminal.h"
#include "calibration/bases/basis_maker.h"
#include "config/key_value.h"
#include "core/text.h"
#include "image/fits.h"

namespace kiloloop {

namespace {

int modes(const CommandLine& line) {
    const BasisRequest request{
        .kind = static_cast<BasisRequest::Kind>(
            KeyValue{"--kind", line.text("kind").value_or("kl"), {}}.choice(BasisRequest::kKindNames)),
        .actuators = line.image("actuators"),
        .influence = line.image("influence"),
        .count = line.whole("count", 1, 1'000'000)};
    const Path out = line.path("out");
    requireFitsWritable(out, line.overwrite());
    const Image basis = makeBasis(StreamFolder::standard(), request, terminalProgress());
    writeFits(out, basis, line.overwrite());

    const std::size_t count = basis.shape.axes().back();
    if (line.has("json")) {
        printJson({{"modes", count}, {"shape", basis.shape.axes()}});
    } else {
        printLine(fmt::format("Saved {} modes of {} to {}.", count, basis.shape.withoutSlowest().text(), out.string()));
    }
    return 0;
}

} // namespace

Subcommand modesSubcommand() {
    return {"modes",
            "Makes an orthonormal basis without piston for a mirror, low orders first.",
            {},
            {{"actuators", "F", "An image of the mirror that is 0 in its empty cells"},
             {"kind", "KIND", "kl (Karhunen-Loeve, the default), zernike or fourier"},
             {"out", "FILE", "Where to save it", true},
             {"count", "N", "How many modes (default: all that the mirror can make)"},
             {"influence", "F", "A stack of each actuator's influence function"},
             CommandLine::kJson,
             CommandLine::kForce},
            modes};
}

} // namespace kiloloop
