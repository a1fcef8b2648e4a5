#include "config/configuration.h"

#include "config/loop_keys.h"
#include "config/simulator_keys.h"
#include "config/typed_value.h"
#include "core/text.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

namespace kiloloop {
namespace {

void append(toml::array& array, const Json& value) {
    if (value.is_array()) {
        toml::array items;
        for (const auto& item : value) append(items, item);
        array.push_back(std::move(items));
    } else if (value.is_string()) {
        array.push_back(textOf(value));
    } else if (value.is_boolean()) {
        array.push_back(value.get<bool>());
    } else if (const Json number = jsonNumber(value.get<double>()); number.is_number_integer()) {
        array.push_back(number.get<std::int64_t>());
    } else {
        array.push_back(value.get<double>());
    }
}

std::string formatted(const toml::table& table, toml::format_flags precision) {
    std::ostringstream text;
    text << toml::toml_formatter{table, toml::format_flags::allow_unicode_strings | precision} << '\n';
    return text.str();
}

/// A key at a time, since a toml++ table would sort them.
void addKey(std::string& text, std::string_view key, const Json& value) {
    if (value.is_null()) return;
    toml::array converted;
    append(converted, value);
    toml::table table;
    table.insert(key, converted.front());
    // 0.4 rather than 0.40000000000000002, where that is the same number.
    const std::string brief = formatted(table, toml::format_flags::relaxed_float_precision);
    text += toml::parse(brief) == table ? brief : formatted(table, toml::format_flags::none);
}

void addStyle(std::string& toml, const StreamStyle& style, const StreamStyle& inherited) {
    addKey(toml, "stream_version", nameOf(style.version));
    addKey(toml, "stream_mode", fmt::format("{:04o}", style.mode));
    if (style.group != inherited.group) addKey(toml, "stream_group", style.group);
}

void addSimulator(std::string& toml, const SimulatorSettings& simulator, const ImageNamer& nameOf) {
    toml += "\n[simulator]\n";
    for (const auto& [key, value] : simulatorKeys(simulator)) addKey(toml, key, value);
    if (simulator.response) addKey(toml, "response", nameOf("simulator", "response", simulator.response));
}

void addCamera(std::string& toml, const CameraSettings& camera) {
    toml += "\n[[camera]]\n";
    addKey(toml, "id", camera.id);
    addKey(toml, "stream", camera.stream);
    if (!camera.features.empty()) toml += "\n[camera.features]\n";
    for (const auto& [name, value] : camera.features) {
        const Json typed = parseTypedValue(value);
        addKey(toml, name,
               !typed.is_structured() && compactJson(typed) == value && !typed.is_string() ? typed : Json(value));
    }
}

void addLoop(std::string& toml, const LoopSettings& settings, const ImageNamer& nameOf) {
    const bool several = settings.sensors.size() > 1;
    const auto addKeys = [&](const LoopSettings& from, bool ofSensor) {
        for (const LoopKey& key : allLoopKeys()) {
            if (!key.appliesTo(settings.wiring.stages()) || (several && key.ofSensor != ofSensor)) continue;
            const auto role = static_cast<Role>(std::ranges::find(kRoleKeys, key.name) - kRoleKeys.begin());
            const bool isImage = key.codec.takesImage && from[role];
            addKey(toml, key.name,
                   isImage ? Json(nameOf(settings.wiring.name, from.keyName(role), from[role]))
                           : key.codec.write(from));
        }
    };
    toml += "\n[[loop]]\n";
    addKeys(settings, false);
    for (std::size_t sensor = 0; sensor < settings.sensors.size() && several; ++sensor) {
        toml += "\n[[loop.sensor]]\n";
        addKeys(settings.ofSensor(sensor), true);
    }
}

} // namespace

std::string toToml(const Configuration& configuration, const ImageNamer& nameImage) {
    const StreamStyle& style = configuration.style;
    std::string toml;
    addStyle(toml, style, {});
    const auto addOwnStyle = [&](std::string_view table, const std::optional<StreamStyle>& own) {
        if (!own || *own == style) return;
        toml += fmt::format("\n[{}.streams]\n", table);
        addStyle(toml, *own, style);
    };
    if (configuration.simulator) {
        addSimulator(toml, *configuration.simulator, nameImage);
        addOwnStyle("simulator", configuration.simulatorStyle);
    }
    for (const CameraSettings& camera : configuration.cameras) addCamera(toml, camera);
    for (const Configuration::Entry& entry : configuration.loops) {
        addLoop(toml, entry.settings, nameImage);
        addOwnStyle("loop", entry.style);
    }
    return toml;
}

} // namespace kiloloop
