#pragma once

#include "config/key_value.h"
#include "loop/settings.h"

/// The one table of a loop's keys, for files, commands, the console and shell completion alike.
namespace kiloloop {

/// A key's type and range, as the ways to read and write its value.
struct KeyCodec {
    std::function<void(LoopSettings&, const KeyValue&)> read;
    /// Null where the key is not set.
    std::function<Json(const LoopSettings&)> write;
    /// The word for leaving it unset.
    std::string_view unset = "none";
    bool takesImage = false;
};

struct LoopKey {
    /// When it may change.
    enum class When : std::uint8_t {
        Never,
        WhileStopped,
        /// Between two frames, once the new calibration is on the devices.
        AfterLoading,
        /// Between two frames, even while a matrix loads.
        AtOnce
    };

    /// In the order in which the console shows them.
    enum class Group : std::uint8_t { Controller, Reconstructor, Output, Sensor, Guards, Wiring };
    static constexpr std::array<std::string_view, 6> kGroupNames{"Controller", "Reconstructor", "Output",
                                                                 "Sensor",     "Guards",        "Streams and devices"};

    bool needsRestart() const { return when <= When::WhileStopped; }
    Json defaultValue() const { return codec.write({}); }

    std::string_view name;
    Group group;
    /// Whether it means something to a loop with these stages.
    bool (*appliesTo)(Stages);
    When when;
    KeyCodec codec;
    std::string_view help;
    /// Whether each sensor has its own. The codec then works on settings from `LoopSettings::ofSensor`.
    bool ofSensor = false;
};

/// In the order in which they are saved, and shown within a group.
const std::vector<LoopKey>& allLoopKeys();
/// A sensor's key may be named as INPUT.KEY. Throws, suggesting the nearest, if there is none such.
const LoopKey& loopKeyNamed(std::string_view name);

/// Throws for a key that is unknown or means nothing to that kind of loop, and for a wrong value. A sensor's key
/// with no INPUT before it is set for every sensor.
void setLoopKey(LoopSettings& settings, const std::string& name, const Json& value, const Path& base);

void setSensorKey(LoopSettings& settings, std::size_t sensor, const std::string& name, const Json& value,
                  const Path& base);
/// Gives the loop that many sensors, each with the keys that it has so far. Throws if it cannot have them.
void makeSensors(LoopSettings& settings, std::size_t count);

/// Every key that means something to the loop, with its value; null where it is not set.
std::vector<std::pair<std::string, Json>> loopKeys(const LoopSettings& settings);

} // namespace kiloloop
