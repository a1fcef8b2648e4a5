#include "config/simulator_keys.h"
#include "core/error.h"
#include "core/text.h"

namespace kiloloop {

namespace {

constexpr std::array<std::string_view, 13> kSimulatorKeys{
    "turbulence", "wind",         "light",    "noise",       "vibration", "sensor", "mirror",
    "rate_hz",    "delay_frames", "response", "tilt_mirror", "focus",     "defocus"};
/// How many of those, from the first, are the weather.
constexpr std::size_t kWeatherKeys = 5;

bool isWeather(std::string_view key) {
    requireKnownKey(key, kSimulatorKeys);
    return std::ranges::count(std::span{kSimulatorKeys}.first(kWeatherKeys), key) != 0;
}

std::vector<Weather::Vibration> readVibrations(const KeyValue& value) {
    constexpr std::size_t kMaxLines = 64;
    constexpr std::string_view kWanted = "a list of [Hz, rms], as in [[50, 0.1]]";
    if (value.is("none")) return {};
    if (!value.json().is_array()) value.refuse(kWanted);
    const bool onlyOne = !value.json().empty() && value.json()[0].is_number();
    std::vector<Weather::Vibration> lines;
    for (const KeyValue& line : onlyOne ? std::vector{value} : value.list(kMaxLines)) {
        if (!line.json().is_array() || line.json().size() != 2) value.refuse(kWanted);
        lines.push_back({line.list(2)[0].number(0, 1e5), line.list(2)[1].number(0, 1e6)});
    }
    return lines;
}

} // namespace

void setWeatherKey(Weather& weather, std::string_view key, const KeyValue& value) {
    if (!isWeather(key)) {
        throw SetupError{fmt::format("The simulator's '{}' cannot change while it runs.", key),
                         fmt::format("These can: {}.", fmt::join(std::span{kSimulatorKeys}.first(kWeatherKeys), ", "))};
    }
    if (key == "turbulence") weather.turbulence = value.number(0, 1e6);
    if (key == "wind") weather.wind = value.number(0, 1e3);
    if (key == "light") weather.light = value.number(0, 1e6);
    if (key == "noise") weather.noise = value.number(0, 1e6);
    if (key == "vibration") weather.vibrations = readVibrations(value);
}

void setSimulatorKey(SimulatorSettings& simulator, std::string_view key, const KeyValue& value) {
    if (isWeather(key)) return setWeatherKey(simulator.weather, key, value);
    if (key == "sensor") simulator.sensor = value.streamName();
    if (key == "mirror") simulator.mirror = value.streamName();
    if (key == "rate_hz") simulator.rateHz = value.number(0.1, 1e5);
    if (key == "delay_frames") simulator.delayFrames = value.whole(0, 1000);
    if (key == "response") simulator.response = value.image();
    if (key == "tilt_mirror") simulator.tiltMirror = value.streamName();
    if (key == "focus") simulator.focus = value.streamName();
    if (key == "defocus") simulator.defocus = value.number(-100, 100);
    if (simulator.response && (simulator.correctors().size() > 1 || simulator.defocus != 0))
        throw SetupError{"'tilt_mirror', 'focus' and 'defocus' are for the built-in telescope.",
                         "Remove them, or 'response'."};
}

std::vector<std::pair<std::string, Json>> simulatorKeys(const SimulatorSettings& simulator) {
    const Weather& weather = simulator.weather;
    const auto ifGiven = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
    const Json vibrations = jsonArray(
        weather.vibrations, [](const Weather::Vibration& line) { return Json::array({line.frequencyHz, line.rms}); });
    return {{"sensor", simulator.sensor},
            {"mirror", simulator.mirror},
            {"rate_hz", simulator.rateHz},
            {"delay_frames", simulator.delayFrames},
            {"turbulence", weather.turbulence},
            {"wind", weather.wind},
            {"light", weather.light},
            {"noise", weather.noise},
            {"vibration", vibrations},
            {"tilt_mirror", ifGiven(simulator.tiltMirror)},
            {"focus", ifGiven(simulator.focus)},
            {"defocus", simulator.defocus != 0 ? Json(simulator.defocus) : Json()}};
}

} // namespace kiloloop
