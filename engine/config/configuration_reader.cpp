#include "config/configuration.h"

#include "config/loop_keys.h"
#include "config/simulator_keys.h"
#include "config/toml_json.h"
#include "core/error.h"
#include "core/text.h"

#include <map>

namespace kiloloop {
namespace {

constexpr std::array<std::string_view, 6> kTopKeys{"stream_version", "stream_mode", "stream_group",
                                                   "simulator",      "loop",        "camera"};
/// How many of those, from the first, say how streams are made.
constexpr std::size_t kStyleKeys = 3;

void readStyleKey(StreamStyle& style, std::string_view key, const KeyValue& value) {
    const Json& json = value.json();
    if (key == "stream_version") {
        const std::optional<StreamVersion> version =
            streamVersionNamed(json.is_number() ? fmt::format("{:.2f}", json.get<double>()) : value.text());
        if (!version) value.refuse(R"("2.01", "2.00", "1.05" or "1.04")");
        style.version = *version;
    } else if (key == "stream_mode") {
        // As a number, 660 and 0o660 would look alike to a reader and differ here.
        const std::string typed = json.is_string() ? value.text() : "";
        const std::string digits = typed.substr(typed.starts_with("0o")                ? 2
                                                : typed.size() == 4 && typed[0] == '0' ? 1
                                                                                       : 0);
        if (digits.size() != 3 || digits.find_first_not_of("01234567") != std::string::npos)
            value.refuse("octal permissions in quotes, such as \"0660\"");
        style.mode = static_cast<mode_t>(std::stoul(digits, nullptr, 8));
    } else {
        style.group = json.is_number() ? std::to_string(value.whole(0, UINT_MAX)) : value.text();
    }
}

void refuseTopKey(std::string_view key) {
    if (std::ranges::find(kTopKeys, key) == kTopKeys.end()) return;
    throw SetupError{fmt::format("'{}' is for the whole file.", key), "Move it above the first table."};
}

void requireKind(bool given) {
    if (!given)
        throw SetupError{"'kind' is missing.", fmt::format("Give one of \"{}\".", fmt::join(kLoopKindNames, "\", \""))};
}

/// A recording may be looked at on a host that lacks its devices.
enum class Purpose : std::uint8_t { Running, Looking };

void finishLoop(LoopSettings& settings, Purpose purpose) {
    if (settings.wiring.name.empty() && !settings.wiring.output.empty())
        setLoopKey(settings, "name", settings.wiring.output, {});
    purpose == Purpose::Running ? settings.requireRunnable() : settings.requireCoherent();
}

class Reader {
public:
    Reader(Path file, StreamStyle style, Purpose purpose)
        : m_file(std::move(file)), m_base(std::filesystem::absolute(m_file).parent_path()), m_purpose(purpose),
          m_result{.style = std::move(style)} {}

    Configuration parse(std::string_view toml) {
        try {
            return read(toml::parse(toml));
        } catch (const toml::parse_error& error) {
            fail(error.source(), fmt::format("This is not TOML in UTF-8. {}.", printable(error.description())));
        }
    }

    Configuration read(const toml::table& root) {
        forEachKey(root, [&](const std::string& key, const toml::node& node) {
            if (key == "sensor") throw SetupError{"A sensor belongs to a loop.", "Did you mean [[loop.sensor]]?"};
            requireKnownKey(key, kTopKeys);
            if (key.starts_with("stream_")) readStyleKey(m_result.style, key, {key, toJson(node, key), m_base});
            if (key == "simulator" && !node.is_table()) throw SetupError{"'simulator' must be a [simulator] table."};
            if ((key == "loop" || key == "camera") && !node.is_table() && !node.is_array_of_tables())
                throw SetupError{fmt::format("Each {0} must be a [[{0}]] table.", key)};
        });
        if (const toml::table* table = root["simulator"].as_table()) {
            SimulatorSettings& simulator = m_result.simulator.emplace();
            forEachKey(*table, [&](const std::string& key, const toml::node& node) {
                refuseTopKey(key);
                if (key != "streams") setSimulatorKey(simulator, key, {key, toJson(node, key), m_base});
            });
            m_result.simulatorStyle = ownStyle(*table);
        }
        for (const auto& [key, readOne] : {std::pair{"camera", &Reader::readCamera}, {"loop", &Reader::readLoop}}) {
            if (const toml::table* only = root[key].as_table()) (this->*readOne)(*only);
            if (const toml::array* tables = root[key].as_array()) {
                for (const toml::node& table : *tables) (this->*readOne)(*table.as_table());
            }
        }
        for (const auto& [wiring, place] : m_closed) requireSimulatedMirror(wiring, place);
        return m_result;
    }

    [[noreturn]] void fail(const toml::source_region& place, std::string_view message) const {
        throw SetupError{fmt::format("{}, line {}: {}", m_file.string(), place.begin.line, message)};
    }

private:
    void at(const toml::source_region& place, const std::function<void()>& work) const {
        try {
            work();
        } catch (const SetupError& mistake) {
            fail(place, mistake.what());
        }
    }

    void forEachKey(const toml::table& table,
                    const std::function<void(const std::string&, const toml::node&)>& read) const {
        for (const auto& entry : table)
            at(entry.first.source(), [&] { read(std::string{entry.first.str()}, entry.second); });
    }

    std::optional<StreamStyle> ownStyle(const toml::table& owner) const {
        const toml::node* streams = owner.get("streams");
        if (streams == nullptr) return {};
        if (!streams->is_table()) fail(streams->source(), "'streams' must be a table, such as [loop.streams].");
        StreamStyle style = m_result.style;
        forEachKey(*streams->as_table(), [&](const std::string& key, const toml::node& node) {
            requireKnownKey(key, std::span{kTopKeys}.first(kStyleKeys));
            readStyleKey(style, key, {key, toJson(node, key), m_base});
        });
        return style;
    }

    void readSensors(const toml::node& sensors, LoopSettings& settings) const {
        if (!sensors.is_array_of_tables())
            fail(sensors.source(), "Each sensor must be a [[loop.sensor]] table. For one camera, give 'input'.");
        const toml::array& tables = *sensors.as_array();
        at(sensors.source(), [&] { makeSensors(settings, tables.size()); });
        for (std::size_t i = 0; i < tables.size(); ++i) {
            forEachKey(*tables[i].as_table(), [&](const std::string& key, const toml::node& node) {
                if (key == "closed" || !loopKeyNamed(key).ofSensor)
                    throw SetupError{fmt::format("'{}' is the loop's, and not a sensor's.", key),
                                     "Move it above the first sensor."};
                setSensorKey(settings, i, key, toJson(node, key), m_base);
            });
            if (settings.wiring.inputs[i].empty())
                fail(tables[i].source(), "This sensor has no 'input'. Name the stream to read.");
        }
    }

    void readFeatures(const toml::node& node, CameraSettings& camera) const {
        if (!node.is_table()) throw SetupError{"'features' must be a table, such as [camera.features]."};
        // A camera's features depend on each other, so they keep the file's order, which a table does not.
        std::map<toml::source_position, std::pair<std::string, std::string>> inOrder;
        forEachKey(*node.as_table(), [&](const std::string& name, const toml::node& value) {
            const Json json = toJson(value, name);
            if (json.is_structured())
                throw SetupError{fmt::format("'{}' must be text, a number, true or false.", printable(name))};
            inOrder[value.source().begin] = {name, json.is_string() ? textOf(json) : compactJson(json)};
        });
        for (const auto& [place, feature] : inOrder) camera.features.push_back(feature);
    }

    void readCamera(const toml::table& table) {
        constexpr std::array<std::string_view, 3> kKeys{"id", "stream", "features"};
        if (m_result.cameras.size() == Configuration::kMaxCameras)
            fail(table.source(), fmt::format("That is past the limit of {} cameras.", Configuration::kMaxCameras));
        CameraSettings& camera = m_result.cameras.emplace_back();
        forEachKey(table, [&](const std::string& key, const toml::node& node) {
            refuseTopKey(key);
            requireKnownKey(key, kKeys);
            if (key == "features") readFeatures(node, camera);
            if (key == "id") camera.id = KeyValue{key, toJson(node, key), m_base}.text();
            if (key == "stream") camera.stream = KeyValue{key, toJson(node, key), m_base}.streamName();
        });
        if (camera.id.empty() || camera.stream.empty()) fail(table.source(), "A camera needs an 'id' and a 'stream'.");
    }

    void readLoop(const toml::table& table) {
        if (m_result.loops.size() == Configuration::kMaxLoops) {
            fail(table.source(), fmt::format("That is past the limit of {} loops.", Configuration::kMaxLoops));
        }
        Configuration::Entry& entry = m_result.loops.emplace_back();
        // The kind decides which other keys mean anything; a misspelt 'kind' is better reported as that.
        forEachKey(table, [&](const std::string& key, const toml::node& node) {
            refuseTopKey(key);
            if (key == "sensors") throw SetupError{"There is no key 'sensors'.", "Did you mean [[loop.sensor]]?"};
            if (key != "closed" && key != "streams" && key != "sensor") loopKeyNamed(key);
            if (key == "kind") setLoopKey(entry.settings, key, toJson(node, key), m_base);
        });
        at(table.source(), [&] { requireKind(table.contains("kind")); });
        forEachKey(table, [&](const std::string& key, const toml::node& node) {
            if (key == "closed") {
                entry.closed = KeyValue{key, toJson(node, key), m_base}.boolean();
            } else if (key != "streams" && key != "sensor") {
                setLoopKey(entry.settings, key, toJson(node, key), m_base);
            }
        });
        if (const toml::node* sensors = table.get("sensor")) readSensors(*sensors, entry.settings);
        entry.style = ownStyle(table);
        at(table.source(), [&] { finishLoop(entry.settings, m_purpose); });
        if (entry.closed) m_closed.emplace_back(entry.settings.wiring, table["closed"].node()->source());
    }

    void requireSimulatedMirror(const Wiring& closed, const toml::source_region& place) const {
        std::vector<std::string> simulated;
        if (m_result.simulator) simulated = m_result.simulator->correctors();
        for (const Configuration::Entry& entry : m_result.loops) {
            const Wiring& mirror = entry.settings.wiring;
            if (mirror.stages().sumsChannels() && std::ranges::count(simulated, mirror.output) != 0)
                std::ranges::copy(mirror.inputs, std::back_inserter(simulated));
        }
        if (closed.stages().controller && std::ranges::count(simulated, closed.output) != 0) return;
        fail(place, "'closed = true' is only for a control loop on the simulator's mirror. Close a real one with "
                    "'kiloloop ctl close'.");
    }

    Path m_file;
    Path m_base;
    Purpose m_purpose;
    Configuration m_result;
    std::vector<std::pair<Wiring, toml::source_region>> m_closed;
};

} // namespace

Configuration Configuration::read(const Path& file, const StreamStyle& style) {
    return parse(readFile(file, kMaxBytes), file, style);
}

Configuration Configuration::parse(std::string_view toml, const Path& file, const StreamStyle& style) {
    return Reader{file, style, Purpose::Running}.parse(toml);
}

Configuration Configuration::readRecorded(const Path& file) {
    return Reader{file, {}, Purpose::Looking}.parse(readFile(file, kMaxBytes));
}

Configuration Configuration::ofLoop(const Json& keys, const Path& base, const StreamStyle& style) {
    LoopSettings settings;
    requireKind(keys.contains("kind"));
    setLoopKey(settings, "kind", keys["kind"], base);
    for (const auto& [key, value] : keys.items()) {
        if (key != "sensor") setLoopKey(settings, key, value, base);
    }
    if (const Json& sensors = fieldOf(keys, "sensor"); !sensors.is_null()) {
        if (!sensors.is_array() || !std::ranges::all_of(sensors, &Json::is_object))
            throw SetupError{"'sensor' must be a list of objects."};
        makeSensors(settings, sensors.size());
        for (std::size_t i = 0; i < sensors.size(); ++i) {
            for (const auto& [key, value] : sensors[i].items()) setSensorKey(settings, i, key, value, base);
        }
    }
    finishLoop(settings, Purpose::Running);
    return {.style = style, .loops = {{settings}}};
}

} // namespace kiloloop
