#include "service/demo.h"

#include "calibration/inverting/inversion.h"
#include "calibration/measuring/response.h"
#include "core/text.h"

namespace kiloloop {
namespace {

constexpr double kPokeMicrons = 0.1;
constexpr float kStrokeMicrons = 4;
constexpr double kCut = 0.07;
constexpr std::size_t kLenslets = telescope::kLenslets;

} // namespace

Configuration demoConfiguration() {
    LoopSettings mirror;
    mirror.setKind(LoopKind::Mirror);
    mirror.wiring.name = "dm";
    mirror.wiring.inputs = {"dm_flat", "dm_loop", "dm_disturbance"};
    mirror.wiring.output = "mirror";
    mirror.stroke = Bounds{-kStrokeMicrons, kStrokeMicrons};

    LoopSettings control;
    control.wiring = {.name = "ao", .kind = LoopKind::Control, .inputs = {"camera"}, .output = "dm_loop"};
    control.sensor().lenslets = {
        .grid = {kLenslets, kLenslets}, .pitch = telescope::kPitch, .threshold = telescope::kThreshold};
    control[Role::Valid] = ImageSource::taken(telescope::validLenslets());
    control[Role::Matrix] = ImageSource::taken(Image{{kLenslets, 2 * kLenslets, 1}});
    control[Role::Modes] = ImageSource::taken(Image{{kLenslets + 1, kLenslets + 1, 1}});
    control.stroke = mirror.stroke;
    control.gain = 0.4;
    return {.simulator = SimulatorSettings{.sensor = "camera", .mirror = "mirror"}, .loops = {{control}, {mirror}}};
}

void calibrateDemo(const LoopContext& context, Simulator& simulator, Loop& control, const std::stop_token& stop) {
    std::atomic<bool> cancelled{false};
    const std::stop_callback cancel{stop, [&] { cancelled = true; }};
    const Progress progress{{}, &cancelled};
    const auto say = [&](Severity severity, const std::string& text) { context.events.add(severity, "demo", text); };
    try {
        say(Severity::Info, "Measuring the mirror's response in calm air.");
        const Wiring wiring = control.settings().wiring;
        Response response = measureResponse(
            context.folder, {wiring.output, ringName(wiring.name, Ring::Slopes), kPokeMicrons, false, 1, {}}, progress);
        const Inversion inversion{context.folder,
                                  {ImageSource::taken(std::move(response.stack)),
                                   {},
                                   ImageSource::taken(Image{{kLenslets + 1, kLenslets + 1}, 1})},
                                  {},
                                  progress};
        const Inverse inverse = inversion.inverse({kCut});
        control.change([&](LoopSettings& settings) {
            settings[Role::Matrix] = ImageSource::taken(inverse.matrix);
            settings[Role::Modes] = ImageSource::taken(inverse.modes);
            return fmt::format("Loaded the inverse, with {} modes; the delay is {} frames.", inversion.modesKept(kCut),
                               response.delayFrames);
        });
        control.forgetUndo();
        simulator.changeWeather([](Weather& weather) { weather.turbulence = 1; });
        control.close();
    } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): the demo is ending.
    } catch (const std::exception& error) {
        simulator.changeWeather([](Weather& weather) { weather.turbulence = 1; });
        if (control.status().state == LoopState::Stopped) return;
        say(Severity::Fault, "The demo could not calibrate itself. " + describe(error));
    }
}

} // namespace kiloloop
