#pragma once

#include "controller/law_calibration.h"
#include "core/threading.h"
#include "loop/preset.h"
#include "mirror/interlocks/interlocks.h"
#include "mirror/volts.h"
#include "mvm/device_set.h"
#include "realtime/telemetry.h"
#include "sensor/sensor_calibration.h"
#include "stream/image_source.h"

#include <array>

#include <map>
#include <set>

namespace kiloloop {

/// The keys that take an image. Each sensor has its own of the first `kSensorRoles`.
enum class Role : std::uint8_t {
    Dark,
    PixelGain,
    Mask,
    Reference,
    Valid,
    Matrix,
    Offset,
    Modes,
    ModalGains,
    Limit,
    Stroke,
    Setpoint,
    SetpointShape,
    Actuators,
    Leak,
    Numerator,
    Denominator
};
inline constexpr std::array<std::string_view, 17> kRoleKeys{
    "dark",           "pixel_gain", "mask",        "reference", "valid",      "matrix",
    "offset",         "modes",      "modal_gains", "limit",     "stroke",     "setpoint",
    "setpoint_shape", "actuators",  "leak",        "numerator", "denominator"};

inline constexpr std::size_t kSensorRoles = 5;

constexpr std::string_view keyOf(Role role) {
    return kRoleKeys[static_cast<std::size_t>(role)];
}

/// Whether the frame thread itself reads such an image's stream, with each frame.
constexpr bool isLive(Role role) {
    return role == Role::Offset || role == Role::Setpoint || role == Role::SetpointShape;
}

/// The images that have something for each mode, and so belong to one basis.
inline constexpr std::array kPerModeRoles{Role::ModalGains, Role::Limit,     Role::Setpoint,
                                          Role::Leak,       Role::Numerator, Role::Denominator};

/// One of a loop's images.
struct ImageKey {
    constexpr ImageKey(Role which, std::size_t ofSensor = 0) : role(which), sensor(ofSensor) {}
    auto operator<=>(const ImageKey&) const = default;

    Role role;
    /// 0 for an image of the loop's own.
    std::size_t sensor;
};

/// What cannot change while a loop runs.
struct Wiring {
    std::string name;
    LoopKind kind = LoopKind::Extract;
    /// One for each sensor, or else a mirror's channels.
    std::vector<std::string> inputs{""};
    /// By sensor, the ranks that are above 0.
    std::map<std::size_t, unsigned> ranks;
    std::string output;
    /// Only of a mirror with channels: its shape, where that is given, and its second output, where it has one.
    std::optional<Shape> shape;
    std::string volts;
    PixelType voltsType = PixelType::F32;
    VoltsLaw voltsLaw;
    DeviceRequest deviceRequest;
    WaitMode wait = WaitMode::Auto;
    std::vector<int> cores;
    int priority = 0;
    unsigned threads = 1;
    unsigned bands = 1;
    /// Nothing for the default, which gives way for very large outputs.
    std::optional<unsigned> telemetryFrames;

    Stages stages() const { return stagesOf(kind); }
    unsigned rankOf(std::size_t sensor) const { return ranks.contains(sensor) ? ranks.at(sensor) : 0; }
    void setRank(std::size_t sensor, unsigned rank);
    /// Whether each sensor's columns are multiplied by themselves, and the results added up.
    bool addsUpSensors() const { return !stages().sumsChannels() && (inputs.size() > 1 || !ranks.empty()); }
    /// Its name in quotes, with its rank if that is above 0.
    std::string describeInput(std::size_t index) const;
    Threading threading() const { return {wait, threads, cores, priority}; }
    bool operator==(const Wiring&) const = default;
};

struct SensorSettings {
    bool operator==(const SensorSettings&) const = default;

    std::array<ImageSource, kSensorRoles> images;
    double alpha = 1;
    double beta = -1;
    Flux flux = Flux::None;
    std::string fluxStream;
    Lenslets lenslets;
    LightLimits light;
};

/// In frames.
inline constexpr double kMaxDelay = 1000;

using KeyNames = std::set<std::string, std::less<>>;

/// A loop's keys, as docs/configuration.md gives them. A copy shares the images that have been read.
struct LoopSettings {
    Wiring wiring;
    /// As many as `wiring.inputs`, but none in a mirror with channels.
    std::vector<SensorSettings> sensors = std::vector<SensorSettings>(1);
    /// What goes before a sensor's key in a message, in settings from `ofSensor`.
    std::string sensorPrefix;
    std::array<ImageSource, kRoleKeys.size() - kSensorRoles> images;
    /// While it awaits a matrix, that of its output stream. It is read with the images.
    Shape mirrorShape;
    bool normalizeModes = false;
    Precision precision = Precision::F32;
    /// Each of these three keys is a number here, or else an image.
    std::optional<Bounds> stroke;
    std::optional<Bounds> limit;
    std::optional<double> offset;

    /// Nothing for the default, which follows the stroke; infinite for none.
    std::optional<double> maxStep;
    std::optional<double> maxDifference;
    bool removePiston = false;
    std::optional<unsigned> activeModes;
    double gain = 0.3;
    /// Each of these three is an image instead, where that is set. An empty list is that of the integrator.
    double leak = 0.01;
    std::vector<double> numerator;
    std::vector<double> denominator;
    Tuning tuning = Tuning::Off;
    unsigned every = 1;
    std::optional<double> maxGain;
    /// In frames. Nothing for that of the matrix.
    std::optional<double> delay;
    InterlockLimits interlocks;
    /// Nothing for the default, and empty to follow no loop.
    std::optional<std::string> follows;

    void setKind(LoopKind kind);

    /// The first, which is the only one in most loops and in settings from `ofSensor`.
    SensorSettings& sensor() { return sensors.front(); }
    const SensorSettings& sensor() const { return sensors.front(); }
    /// A copy with only that sensor.
    LoopSettings ofSensor(std::size_t index) const;
    /// As `ctl set` would name that sensor's key: INPUT.KEY, where there are several.
    std::string sensorKey(std::size_t index, std::string_view key) const;
    std::string keyName(ImageKey key) const;

    ImageSource& operator[](ImageKey key) { return const_cast<ImageSource&>(std::as_const(*this)[key]); }
    const ImageSource& operator[](ImageKey key) const;
    /// Null where it is not set, or not yet read.
    const Image* image(ImageKey key) const { return (*this)[key].image.get(); }
    std::string describe(ImageKey key) const { return (*this)[key].describe(keyName(key)); }
    /// As it is set, or else as the matrix was measured with.
    std::optional<double> delayInForce() const;
    /// The same for a matrix of which only the header has been read.
    std::optional<double> delayWith(const Provenance& matrix) const;
    /// A control loop may run without one, until it has been calibrated.
    bool awaitsMatrix() const { return wiring.stages().controller && !(*this)[Role::Matrix]; }
    bool hasStroke() const { return stroke || (*this)[Role::Stroke]; }
    bool isFollowed(ImageKey key) const { return (*this)[key].kind == ImageSource::Kind::Stream; }
    bool followsOffset() const { return isFollowed(Role::Offset); }
    /// The images that come from streams.
    std::vector<ImageKey> followed() const;
    std::vector<ImageKey> imageKeys() const;
    bool operator==(const LoopSettings&) const = default;
    /// The tuning keys are those that need nothing loaded onto a device: gains, limits, guards, and an offset that is
    /// not followed. This takes from `changed` each one that differs from `base` or is `named`, and says whether that
    /// changed anything.
    bool takeTuning(const LoopSettings& base, const LoopSettings& changed, const KeyNames& named = {});
    [[nodiscard]] bool differsOnlyInTuning(const LoopSettings& base) const;

    /// Those that a save kept from tuning, unless they are `named`.
    void dropLearnedFilters(const KeyNames& named);

    /// Throws if keys are missing or contradict each other. Reads no image.
    void requireCoherent() const;
    /// The same, and this host must have the devices too.
    void requireRunnable() const;
    /// Reads the images that have not been read, files first, and only then throws for a stream that is missing.
    /// Returns notes for the operator.
    std::vector<std::string> loadImages(const StreamFolder& folder);
    std::vector<Ring> rings() const;
    std::vector<std::string> ringNames() const;
    /// Every stream that it writes: the output, any volts, then its telemetry rings.
    std::vector<std::string> writtenStreams() const;
};

} // namespace kiloloop
