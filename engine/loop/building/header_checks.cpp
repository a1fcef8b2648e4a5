#include "loop/building/header_checks.h"
#include "core/error.h"
#include "core/text.h"

namespace kiloloop {
namespace {

/// Whether a file was made of a camera's own pixels, to which a dark applies, rather than of another loop's output.
bool isOfCamera(const auto& made, const std::string& input) {
    return made.integers || made.stream == input;
}

/// Frames that sum to less were divided by their flux before we saw them.
constexpr double kMinCounts = 10;

bool wasInCounts(const SensorProvenance& made) {
    return !made.normalized && !made.centroids && made.flux > kMinCounts;
}

std::string mismatchOfReference(const LoopSettings& settings, std::size_t index) {
    const Image* reference = settings.image({Role::Reference, index});
    if (reference == nullptr || reference->header.sensors.size() != 1) return {};
    const SensorProvenance& made = reference->header.sensors.front();
    const SensorSettings& sensor = settings.sensors[index];
    if (made.centroids != sensor.lenslets.given()) return {}; // It was made of the slopes of another loop.

    const std::string name = settings.describe({Role::Reference, index});
    for (const auto& [role, applied] : {std::pair{Role::Dark, made.dark}, {Role::PixelGain, made.pixelGain}}) {
        if (!isOfCamera(made, settings.wiring.inputs[index]) || applied == static_cast<bool>(settings[{role, index}]))
            continue;
        const std::string key = settings.keyName({role, index});
        return applied
                   ? fmt::format(
                         "{} was taken with a '{}', but the loop has none. Give it that, or take the reference again.",
                         name, key)
                   : fmt::format("{} was taken before the '{}', or without it. Take the reference again, with it.",
                                 name, key);
    }
    // A loop that sums the flux scales its reference too.
    if (made.normalized ? sensor.flux != Flux::None : sensor.flux != Flux::Given || !wasInCounts(made)) return {};
    return fmt::format(
        "{} was taken {} normalisation, unlike the loop's frames. Correct '{}', or take the reference again.", name,
        made.normalized ? "with" : "without", settings.sensorKey(index, "normalize"));
}

void requireMatrixOfSensor(const LoopSettings& settings, std::size_t index, const SensorProvenance& made) {
    const SensorSettings& sensor = settings.sensors[index];
    const std::string name = settings.describe(Role::Matrix);
    const bool normalizes = sensor.flux != Flux::None;
    if (made.normalized ? !normalizes : normalizes && wasInCounts(made)) {
        throw SetupError{fmt::format("{} was measured {} normalisation, but the loop's '{}' is {}.", name,
                                     made.normalized ? "with" : "without", settings.sensorKey(index, "normalize"),
                                     normalizes ? "on" : "off"),
                         "Change that key, or measure again as the loop will run."};
    }
    // The bias would count as flux in one and not in the other.
    if (!made.normalized || !isOfCamera(made, settings.wiring.inputs[index]) ||
        made.dark == static_cast<bool>(settings[{Role::Dark, index}]))
        return;
    throw SetupError{fmt::format("{} was measured {} a dark, but the loop divides by the flux {} its '{}'.", name,
                                 made.dark ? "with" : "without", made.dark ? "without" : "after",
                                 settings.keyName({Role::Dark, index})),
                     "Measure again as the loop will run, or correct that key."};
}

void requireRightKinds(const LoopSettings& settings) {
    const auto refuse = [&](ImageKey key, std::string_view kind) {
        if (const Image* image = settings.image(key); image == nullptr || image->header.kind != kind) return;
        throw SetupError{fmt::format("By its header, {} is of the kind \"{}\".", settings.describe(key), kind),
                         "Name the right file."};
    };
    for (std::size_t i = 0; i < settings.sensors.size(); ++i) {
        refuse({Role::Dark, i}, "reference");
        refuse({Role::Reference, i}, "dark");
    }
    refuse(Role::Modes, "matrix");
    // Divided by their norms, the images of a response do measure its modes, as in cacao.
    if (settings.wiring.stages().controller && !settings.normalizeModes) refuse(Role::Matrix, "response");
}

} // namespace

SensorProvenance provenanceOf(const LoopSettings& settings, std::size_t sensor, PixelType type) {
    return {.stream = settings.wiring.inputs[sensor],
            .integers = isInteger(type),
            .dark = static_cast<bool>(settings[{Role::Dark, sensor}]),
            .pixelGain = static_cast<bool>(settings[{Role::PixelGain, sensor}]),
            .normalized = settings.sensors[sensor].flux != Flux::None,
            .centroids = settings.sensors[sensor].lenslets.given()};
}

void requireMatchingHeaders(const LoopSettings& settings) {
    requireRightKinds(settings);
    for (std::size_t i = 0; i < settings.sensors.size(); ++i) {
        const auto taken = [&](Role role) { return settings[{role, i}].kind == ImageSource::Kind::Taken; };
        if (taken(Role::Dark) || taken(Role::Reference)) continue;
        if (const std::string mismatch = mismatchOfReference(settings, i); !mismatch.empty())
            throw SetupError{mismatch};
    }
    const Image* matrix = settings.image(Role::Matrix);
    if (matrix == nullptr) return;
    const std::vector<SensorProvenance>& measured = matrix->header.sensors;
    for (std::size_t i = 0;
         i < measured.size() && measured.size() == settings.sensors.size() && !settings.wiring.stages().expands(); ++i)
        requireMatrixOfSensor(settings, i, measured[i]);
    for (const Role role : kPerModeRoles) {
        const Image* image = settings.image(role);
        if (image == nullptr || image->header.basisId.empty() || matrix->header.basisId.empty() ||
            image->header.basisId == matrix->header.basisId)
            continue;
        throw SetupError{fmt::format("{} was made for another basis than that of {}.", settings.describe(role),
                                     settings.describe(Role::Matrix)),
                         fmt::format("Set '{}' to none along with the new matrix.", keyOf(role))};
    }
}

std::string mismatchOfReferences(const LoopSettings& settings) {
    for (std::size_t i = 0; i < settings.sensors.size(); ++i) {
        if (std::string mismatch = mismatchOfReference(settings, i); !mismatch.empty()) return mismatch;
    }
    return {};
}

} // namespace kiloloop
