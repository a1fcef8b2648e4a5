#include "service/demo.h"

#include "core/text.h"
#include "service/calibrating/loop_calibration.h"

namespace kiloloop {
namespace {

/// A fast wind and a shaking telescope, on which prediction shows what it gains.
const Weather kNight{.turbulence = 0.8, .wind = 4, .vibrations = {{60, 0.15}}};
constexpr double kPokeMicrons = 0.1;

constexpr std::size_t kLenslets = telescope::kLenslets;

void beginNight(Weather& weather) {
    weather = kNight;
}

} // namespace

Configuration demoConfiguration() {
    LoopSettings mirror;
    mirror.setKind(LoopKind::Mirror);
    mirror.wiring.name = "dm";
    mirror.wiring.inputs = {"dm_flat", "dm_loop", "dm_disturbance"};
    mirror.wiring.output = "mirror";
    mirror.stroke = Bounds{-telescope::kStrokeMicrons, telescope::kStrokeMicrons};

    LoopSettings control;
    control.wiring = {.name = "ao", .kind = LoopKind::Control, .inputs = {"camera"}, .output = "dm_loop"};
    control.sensor().lenslets = {
        .grid = {kLenslets, kLenslets}, .pitch = telescope::kPitch, .threshold = telescope::kThreshold};
    control[Role::Valid] = ImageSource::taken(telescope::validLenslets());
    control.stroke = mirror.stroke;
    control.gain = 0.4;
    control.tuning = Tuning::Predict;
    return {.simulator = SimulatorSettings{.sensor = "camera", .mirror = "mirror", .weather = {.turbulence = 0}},
            .loops = {{control}, {mirror}}};
}

void calibrateDemo(const LoopContext& context, Simulator& simulator, Loop& control, const std::stop_token& stop) {
    const Instant begun = Clock::now();
    const std::stop_callback cancel{stop, [&] { control.requestOpen(OpenReason::Stopped); }};
    const auto say = [&](Severity severity, const std::string& text) { context.events.add(severity, "demo", text); };
    try {
        say(Severity::Info, "Calibrating in calm air.");
        control.runJob(begun, [&](const Calibration& loop, const Progress& progress) {
            const LoopCalibration result{
                context.folder,
                loop,
                {.limits = {loop.settings.wiring.output, kPokeMicrons}, .response = {.frames = 1}},
                progress};
            control.change([&](LoopSettings& settings) {
                result.putInto(settings, [](const std::string& /*name*/, const auto& image) {
                    return ImageSource::taken(*image);
                });
                return fmt::format("Loaded a calibration with {} modes; the delay is {} frames.", result.modeCount(),
                                   settings.delay.value_or(0));
            });
        });
        control.forgetUndo();
        control.setUnsaved(false);
        simulator.changeWeather(beginNight);
        control.close(begun);
    } catch (const Cancelled&) {
        simulator.changeWeather(beginNight);
    } catch (const std::exception& error) {
        simulator.changeWeather(beginNight);
        if (control.status().state == LoopState::Stopped) return;
        say(Severity::Fault, "The demo could not calibrate itself. " + describe(error));
    }
}

} // namespace kiloloop
