#include "app/subcommands.h"
#include "app/terminal.h"
#include "calibration/geometry.h"
#include "calibration/inverting/inversion.h"
#include "config/key_value.h"
#include "core/text.h"

namespace kiloloop {
namespace {

InversionInputs inputsFrom(const CommandLine& line) {
    const auto automatic = [&](const char* option) { return lowercase(line.text(option).value_or("")) == "auto"; };
    if (line.has("zonal") && line.has("modal")) line.refuse("Give only one of --zonal and --modal.");
    if (line.has("modal") && !line.has("modes")) line.refuse("--modal needs --modes.");
    return {.response = ImageSource::parse(line.words()[0], std::filesystem::current_path()),
            .mask = automatic("mask") ? ImageSource{} : line.image("mask"),
            .actuators = automatic("actuators") ? ImageSource{} : line.image("actuators"),
            .findMask = automatic("mask"),
            .findActuators = automatic("actuators"),
            .modes = line.image("modes"),
            .modal = line.has("zonal") || line.has("modal") ? std::optional{line.has("modal")} : std::nullopt,
            .slave = line.has("slave")};
}

int invert(const CommandLine& line) {
    const std::optional<double> cut = line.numberIfGiven("cut", 0, 0.999999);
    const std::optional<double> regularization = line.numberIfGiven("regularize", 0, 1e3);
    constexpr std::array<std::string_view, 2> kOrders{"low", "singular"};
    const auto order =
        static_cast<Inversion::Order>(KeyValue{"--order", line.text("order").value_or("low"), {}}.choice(kOrders));
    Inversion::Options options{.smallestCut = cut.value_or(regularization.value_or(kDefaultCut))};
    if (const std::string device = line.text("device").value_or("auto"); lowercase(device) != "auto")
        options.device = DeviceId::parse(device);
    const Path out = line.path("out");
    Inverse::requireWritable(out, line.overwrite());

    const Progress progress = terminalProgress();
    const Inversion inversion{StreamFolder::standard(), inputsFrom(line), options, progress.part(0, 0.55)};
    const MaskedResponse& response = inversion.response();
    if (!response.note.empty()) tellWarning(response.note);
    const Damping damping = inversion.damping(cut, regularization);
    const Inverse inverse = inversion.inverse(damping, order, progress.part(0.55, 0.9));
    progress.report(0.9, "Writing");
    inverse.save(out, line.overwrite());

    const std::span<const float> values = inversion.singularValues();
    const std::size_t kept = inversion.modesKept(damping.cut);
    const std::size_t modes = inverse.modes.shape.axes().back();
    if (line.has("json")) {
        printJson({{"modes", modes},
                   {"rank", kept},
                   {"pixels", response.pixels.size()},
                   {"actuators", response.actuators.size()},
                   {"slaved", response.slaving.slaves().size()},
                   {"device", inversion.device().name()},
                   {"singular_values", jsonArray(values, [](float value) { return value; })}});
        return 0;
    }
    printLine(response.modes
                  ? fmt::format("Inverted for {} modes, of which the sensor tells {} apart, in {}.", modes, kept,
                                out.string())
                  : fmt::format("Kept {} modes of {}, with singular values from {:.6g} down to {:.6g}, in {}.", kept,
                                values.size(), values[0], values[std::min(kept, values.size()) - 1], out.string()));
    printLine(fmt::format("It uses {} sensor values and {} actuators, and slaves {}. {}", response.pixels.size(),
                          response.actuators.size(), response.slaving.slaves().size(),
                          response.modes ? "The modes are in their given order."
                          : order == Inversion::Order::LowFirst && hasGeometry(response.mirror)
                              ? "Low orders come first."
                              : "The modes are in the order of their singular values."));
    constexpr std::size_t kPerLine = 8;
    for (std::size_t first = 0; first < values.size(); first += kPerLine) {
        printLine(fmt::format("{:5}: {:10.4g}", first,
                              fmt::join(values.subspan(first, std::min(kPerLine, values.size() - first)), " ")));
    }
    return 0;
}

} // namespace

Subcommand invertSubcommand() {
    return {"invert",
            "Inverts a response into DIR/matrix.fits and DIR/modes.fits, and prints its singular values.",
            {{"RESPONSE", "An image file or stream:NAME"}},
            {{"out", "DIR", "Where to save them", true},
             {"mask", "F", "The pixels to use; auto finds them from the response"},
             {"actuators", "F", "The actuators to use; auto finds them from the response"},
             {"slave", nullptr, "Have the actuators just outside those follow their neighbours"},
             {"modes", "F", "Control this basis, instead of the response's own"},
             {"zonal", nullptr, "The response is of actuators, where that is in doubt"},
             {"modal", nullptr, "The response is of those modes, where that is in doubt"},
             {"cut", "C", "Keep singular values above C times the largest (default: 0.1, or 0.05 with --modes)"},
             {"regularize", "R", "Instead of a cut, damp singular values smoothly from R times the largest down"},
             {"order", "ORDER", "low puts tip and tilt first where the geometry is known (the default); or singular"},
             {"device", "D", "cpu or gpu0 (default: a GPU that runs no loop, for a large response)"},
             CommandLine::kJson,
             CommandLine::kForce},
            invert};
}

} // namespace kiloloop
