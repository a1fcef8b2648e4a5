#include "loop/settings.h"

#include "core/error.h"
#include "core/text.h"

namespace kiloloop {
namespace {

void require(bool holds, const std::string& cause, const std::string& remedy) {
    if (!holds) throw SetupError{cause, remedy};
}

void requireKey(bool present, const Wiring& wiring, std::string_view key, const std::string& remedy) {
    if (!present)
        throw MissingKey{fmt::format("'{}' is missing, and every {} loop needs it.", key, nameOf(wiring.kind)), remedy};
}

void requireCoherentChannels(const LoopSettings& settings) {
    const Wiring& wiring = settings.wiring;
    requireKey(!wiring.inputs.empty(), wiring, "channels", "Name the streams to add up.");
    requireKey(settings.hasStroke(), wiring, "stroke", "Give the most that the mirror may move.");
    for (const std::string& channel : wiring.inputs) {
        require(channel != wiring.output && channel != wiring.volts,
                fmt::format("Stream \"{}\" is both one of 'channels' and the '{}'.", channel,
                            channel == wiring.output ? "output" : "volts"),
                "Give the sum a stream of its own.");
    }
    require(wiring.voltsLaw.scale != 0, "With a 'volts_scale' of 0, the mirror would never move.", "Correct it.");
    require(wiring.volts != wiring.output, "'volts' and 'output' name the same stream.", "Give each its own.");
    require(!wiring.volts.empty() || (wiring.voltsLaw == VoltsLaw{} && wiring.voltsType == PixelType::F32),
            "'volts_law', 'volts_scale', 'volts_offset' and 'volts_type' mean nothing without 'volts'.",
            "Name the stream for the volts.");
}

/// For settings with one sensor.
void requireCoherentSensor(const LoopSettings& settings) {
    const Wiring& wiring = settings.wiring;
    const SensorSettings& sensor = settings.sensor();
    const auto key = [&](std::string_view name) { return settings.sensorKey(0, name); };
    requireKey(!wiring.inputs[0].empty(), wiring, "input", "Name the stream to read.");
    if (sensor.lenslets == Lenslets{} && !settings[Role::Valid] && wiring.stages().multiplies()) return;
    const auto requireForCentroids = [&](bool present, std::string_view name, const char* remedy) {
        if (!present)
            throw MissingKey{fmt::format("'{}' is missing, and finding centroids needs it.", key(name)), remedy};
    };
    requireForCentroids(sensor.lenslets.given(), "grid", "Give the subapertures in x and y, as in [10, 10].");
    requireForCentroids(sensor.lenslets.pitch != 0, "pitch", "Give the pixels across each subaperture.");
    require(sensor.flux == Flux::None,
            fmt::format("'{}' means nothing with '{}', since a centroid does not depend on the flux.", key("normalize"),
                        key("grid")),
            "Remove it.");
}

} // namespace

void Wiring::setRank(std::size_t sensor, unsigned rank) {
    ranks.erase(sensor);
    if (rank != 0) ranks[sensor] = rank;
}

std::string Wiring::describeInput(std::size_t index) const {
    return fmt::format("\"{}\"{}", inputs[index], rankOf(index) != 0 ? fmt::format(" of rank {}", rankOf(index)) : "");
}

void LoopSettings::setKind(LoopKind kind) {
    if (std::exchange(wiring.kind, kind) == kind || !wiring.stages().sumsChannels()) return;
    wiring.inputs.clear();
    sensors.clear();
}

LoopSettings LoopSettings::ofSensor(std::size_t index) const {
    LoopSettings one = *this;
    one.sensors = {sensors[index]};
    one.wiring.inputs = {wiring.inputs[index]};
    one.wiring.ranks.clear();
    one.wiring.setRank(0, wiring.rankOf(index));
    one.sensorPrefix = sensorKey(index, "");
    return one;
}

std::string LoopSettings::sensorKey(std::size_t index, std::string_view key) const {
    return (sensors.size() > 1 ? wiring.inputs[index] + '.' : sensorPrefix) + std::string{key};
}

std::string LoopSettings::keyName(ImageKey key) const {
    return static_cast<std::size_t>(key.role) < kSensorRoles ? sensorKey(key.sensor, keyOf(key.role))
                                                             : std::string{keyOf(key.role)};
}

const ImageSource& LoopSettings::operator[](ImageKey key) const {
    const auto index = static_cast<std::size_t>(key.role);
    return index < kSensorRoles ? sensors[key.sensor].images[index] : images[index - kSensorRoles];
}

std::optional<double> LoopSettings::delayInForce() const {
    const Image* matrix = image(Role::Matrix);
    return matrix != nullptr ? delayWith(matrix->header) : delay;
}

std::optional<double> LoopSettings::delayWith(const Provenance& matrix) const {
    if (delay || !matrix.delay) return delay;
    return std::clamp(*matrix.delay, 1.0, kMaxDelay);
}

std::vector<ImageKey> LoopSettings::imageKeys() const {
    std::vector<ImageKey> keys;
    // The matrix first, so that its mistake is the one that is reported.
    for (std::size_t index = kSensorRoles; index < kRoleKeys.size(); ++index)
        keys.emplace_back(static_cast<Role>(index));
    for (std::size_t index = 0; index < sensors.size() * kSensorRoles; ++index)
        keys.emplace_back(static_cast<Role>(index % kSensorRoles), index / kSensorRoles);
    return keys;
}

std::vector<ImageKey> LoopSettings::followed() const {
    std::vector<ImageKey> keys = imageKeys();
    std::erase_if(keys, [&](ImageKey key) { return !isFollowed(key); });
    return keys;
}

void LoopSettings::dropLearnedFilters(const KeyNames& named) {
    for (const Role role : {Role::Numerator, Role::Denominator}) {
        const Image* taps = image(role);
        if (taps != nullptr && taps->header.kind == "learned" && !named.contains(std::string{keyOf(role)}))
            (*this)[role] = {};
    }
}

bool LoopSettings::takeTuning(const LoopSettings& base, const LoopSettings& changed, const KeyNames& named) {
    const LoopSettings before = *this;
    const auto take = [&](std::string_view key, const auto& field) {
        if (field(base) != field(changed) || named.contains(key)) field(*this) = field(changed);
    };
    const auto takeMember = [&](std::string_view key, auto member) {
        take(key, [=](auto& s) -> auto& { return s.*member; });
    };
    takeMember("gain", &LoopSettings::gain);

    takeMember("every", &LoopSettings::every);
    takeMember("active_modes", &LoopSettings::activeModes);
    takeMember("max_step", &LoopSettings::maxStep);
    takeMember("max_difference", &LoopSettings::maxDifference);
    takeMember("remove_piston", &LoopSettings::removePiston);
    takeMember("max_gain", &LoopSettings::maxGain);

    takeMember("follows", &LoopSettings::follows);
    take("stale_seconds", [](auto& s) -> auto& { return s.interlocks.staleSeconds; });
    take("saturated_fraction", [](auto& s) -> auto& { return s.interlocks.saturatedFraction; });
    for (std::size_t i = 0; i < sensors.size(); ++i) {
        const auto takeOfSensor = [&](std::string_view key, auto member) {
            take(named.contains(key) ? std::string{key} : sensorKey(i, key),
                 [=](auto& s) -> auto& { return s.sensors[i].light.*member; });
        };
        takeOfSensor("low_flux", &LightLimits::lowFlux);
        // Another rank must be told, since a floor makes it measure light where it otherwise would not.
        if (wiring.rankOf(i) == 0) takeOfSensor("min_flux", &LightLimits::minFlux);
    }

    // Some of these keys are a number or else an image, and their two parts are taken together.
    const auto takeImage = [&](Role role, auto... number) {
        if (base.isFollowed(role) || changed.isFollowed(role)) return;
        take(keyOf(role), [=](auto& s) { return std::tie(s[role], s.*number...); });
    };
    takeImage(Role::ModalGains);
    takeImage(Role::Leak, &LoopSettings::leak);

    takeImage(Role::Limit, &LoopSettings::limit);
    takeImage(Role::Stroke, &LoopSettings::stroke);
    takeImage(Role::Offset, &LoopSettings::offset);
    return *this != before;
}

bool LoopSettings::differsOnlyInTuning(const LoopSettings& base) const {
    LoopSettings tuned = base;
    tuned.takeTuning(base, *this);
    return tuned == *this;
}

void LoopSettings::requireCoherent() const {
    for (std::size_t i = 0; i < sensors.size(); ++i) requireCoherentSensor(ofSensor(i));
    for (const std::string& input : wiring.inputs)
        require(std::ranges::count(wiring.inputs, input) == 1,
                fmt::format("Stream \"{}\" is given twice as {}.", input,
                            sensors.empty() ? "one of 'channels'" : "a sensor's 'input'"),
                "Give each its own stream.");
    require(!wiring.addsUpSensors() || wiring.bands == 1, "'bands' is for a loop with one sensor, on rank 0.",
            "Remove it.");
    requireKey(!wiring.output.empty(), wiring, "output", "Name the stream to write.");
    if (wiring.stages().sumsChannels()) requireCoherentChannels(*this);
    for (const std::string& stream : writtenStreams()) requireStreamName(stream);

    if (!wiring.stages().multiplies()) {
        require(wiring.deviceRequest.devices.size() <= 1, "A slopes loop runs on one device.", "Shorten 'devices'.");
        return;
    }
    requireKey((*this)[Role::Matrix] || awaitsMatrix(), wiring, "matrix", "Name a FITS or .npy file, or stream:NAME.");
    requireKey(!wiring.stages().controller || hasStroke(), wiring, "stroke", "Give the most that the mirror may move.");
    require(wiring.deviceRequest.backend != BackendKind::Cublas || precision == Precision::F32,
            "The cublas backend has no half precision.", "Change 'backend' or 'precision'.");
}

void LoopSettings::requireRunnable() const {
    requireCoherent();
    for (const DeviceId& device : wiring.deviceRequest.devices) device.requirePresent();
}

std::vector<std::string> LoopSettings::loadImages(const StreamFolder& folder) {
    std::vector<std::string> notes;
    std::string firstAbsent;
    for (const ImageSource::Kind kind : {ImageSource::Kind::File, ImageSource::Kind::Stream}) {
        for (const ImageKey key : imageKeys()) {
            ImageSource& source = (*this)[key];
            if (source.kind != kind || source.image) continue;
            const Role role = key.role;
            const auto validate = [&](const Shape& shape) {
                if (role != Role::Matrix && role != Role::Modes) return;
                wiring.deviceRequest.requireRoom(static_cast<double>(shape.elements()) *
                                                     static_cast<double>(sizeOf(precision)),
                                                 fmt::format("{} ({})", source.text(), shape.text()));
            };
            try {
                std::string note = role == Role::Mask || role == Role::Valid || role == Role::Actuators
                                       ? source.loadMask(folder)
                                       : source.load(folder, validate);
                if (!note.empty()) notes.push_back(std::move(note));
            } catch (const NotReady& absent) {
                if (firstAbsent.empty()) firstAbsent = fmt::format("'{}': {}", keyName(key), absent.what());
            } catch (const Error& wrong) {
                throw SetupError{fmt::format("'{}': {}", keyName(key), wrong.what())};
            }
        }
    }
    if (!firstAbsent.empty()) throw NotReady{firstAbsent};
    if (awaitsMatrix() && folder.has(wiring.output))
        mirrorShape = Stream{folder, wiring.output, Stream::Access::Look}.layout().frameShape();
    if (awaitsMatrix() && mirrorShape.rank() == 0)
        throw NotReady{
            fmt::format("There is no stream \"{}\" yet, and no 'matrix' to give the mirror's shape.", wiring.output),
            "Start the mirror."};
    return notes;
}

std::vector<Ring> LoopSettings::rings() const {
    std::vector<Ring> all{Ring::Timing, Ring::Out};
    if (followsOffset()) all.push_back(Ring::Offset);
    if (isFollowed(Role::Setpoint) || isFollowed(Role::SetpointShape)) all.push_back(Ring::Setpoint);
    if (wiring.stages().controller) all.insert(all.end(), {Ring::Residual, Ring::Applied, Ring::Closed});
    if (wiring.stages().controller && delayInForce()) all.push_back(Ring::Open);
    if (tuning != Tuning::Off && !awaitsMatrix()) all.push_back(Ring::Filter);
    const auto findsCentroids = [](const SensorSettings& each) { return each.lenslets.given(); };
    if (wiring.stages().multiplies() && std::ranges::any_of(sensors, findsCentroids)) all.push_back(Ring::Slopes);
    if (wiring.addsUpSensors()) all.push_back(Ring::Inputs);
    return all;
}

std::vector<std::string> LoopSettings::ringNames() const {
    std::vector<std::string> names;
    for (const Ring ring : rings()) names.push_back(ringName(wiring.name, ring));
    return names;
}

std::vector<std::string> LoopSettings::writtenStreams() const {
    std::vector<std::string> names = ringNames();
    if (!wiring.volts.empty()) names.insert(names.begin(), wiring.volts);
    names.insert(names.begin(), wiring.output);
    return names;
}

} // namespace kiloloop
