#include "service/calibrating/loop_calibration.h"
#include "calibration/bases/karhunen_loeve.h"
#include "calibration/masks.h"
#include "calibration/measuring/poke_patterns.h"
#include "core/text.h"
#include "loop/building/header_checks.h"
#include "loop/changes/image_taking.h"

namespace kiloloop {

namespace {

constexpr std::size_t kReferenceFrames = 200;
/// A little under the default of `invert`, since the response is known to be good and its masks fit it.
constexpr double kCalibrateCut = 0.07;

/// Zero slopes are a Shack-Hartmann's natural aim, but a sensor whose pixels are its values has none without a
/// reference.
std::vector<std::shared_ptr<const Image>> takeMissingReferences(SensorReader& sensors, const LoopSettings& settings) {
    std::vector<std::shared_ptr<const Image>> references(settings.sensors.size());
    for (std::size_t i = 0; i < references.size(); ++i) {
        const SensorSettings& sensor = settings.sensors[i];
        if (settings[{Role::Reference, i}] || sensor.lenslets.given() || !sensors.cameras()[i].seesLight()) continue;
        requireReferenceCanBeTaken(settings, i);
        Image mean = sensors.average(kReferenceFrames, i);
        mean.header.kind = "reference";
        references[i] = std::make_shared<const Image>(std::move(mean));
    }
    return references;
}

} // namespace

LoopCalibration::LoopCalibration(const StreamFolder& folder, const Calibration& loop, CalibrateOptions options,
                                 const Progress& progress) {
    if (const std::string mismatch = mismatchOfReferences(loop.settings); !mismatch.empty()) throw SetupError{mismatch};
    const Progress looking = progress.part(0, 0.02); // The bench keeps it, to hear of a cancellation.
    PokingBench bench{folder, CameraSpec::ofLoop(loop), options.limits, looking};
    InversionInputs inputs{.findMask = true, .findActuators = true, .modes = options.modes, .slave = options.slave};
    // What needs no response is done before the long part, so that a mistake in it shows at once.
    const Shape& mirror = bench.mirror().shape();
    const auto basisOn = [&](std::span<const std::size_t> cells) {
        BasisRequest request = options.basis.value_or(BasisRequest{});
        request.actuators = ImageSource::taken(maskOf(cells, mirror));
        return ImageSource::taken(makeBasis(folder, request, progress.part(0.8, 0.81)));
    };
    if (options.basis && (options.basis->influence || !hasGeometry(mirror)))
        inputs.modes = basisOn(bench.mirror().actuators());
    if (!inputs.modes.image) inputs.modes.load(folder);
    if (inputs.modes.image) requireModesOfMirror(inputs.modes, mirror);
    if (options.slave) requireGeometryToSlave(mirror);
    // Given modes are smooth across weak actuators, and would be cut up without them.
    inputs.findActuators = !inputs.modes || options.slave;

    references = takeMissingReferences(bench.sensor(), loop.settings);
    response = measureResponse(bench, options.response, progress.part(0.02, 0.8));
    if (std::string doubt = doubtOfDark(loop); !doubt.empty()) response.warnings.push_back(std::move(doubt));

    inputs.response = ImageSource::taken(response.stack);
    if (options.basis && !inputs.modes) {
        // Low orders would be wasted on actuators that the sensor does not see, so those follow their neighbours.
        inputs.modes = basisOn(MaskedResponse{inputs, *makeCpuAlgebra<double>()}.actuators);
        inputs.slave = true;
    }
    if (!options.cut && !options.regularization && !inputs.modes) options.cut = kCalibrateCut;
    const Inversion inversion{
        folder, std::move(inputs), {.smallestCut = options.cut.value_or(0)}, progress.part(0.81, 0.87)};
    damping = inversion.damping(options.cut, options.regularization);
    Inverse inverse = inversion.inverse(damping, Inversion::Order::LowFirst, progress.part(0.87, 0.92));
    readbacks = readBack(bench, response, inverse, progress.part(0.92, 0.98));

    const MaskedResponse& used = inversion.response();
    mask = maskOf(used.pixels, used.sensor);
    actuators = maskOf(used.actuators, used.mirror);
    singularValues.assign(inversion.singularValues().begin(), inversion.singularValues().end());
    matrix = std::make_shared<const Image>(std::move(inverse.matrix));
    modes = std::make_shared<const Image>(std::move(inverse.modes));
}

std::vector<std::string> LoopCalibration::putInto(LoopSettings& settings, const Namer& name) const {
    std::vector<std::string> dropped;
    const Image* before = settings.image(Role::Modes);
    const bool sameModes = before != nullptr && before->values == modes->values;
    for (const Role role : kPerModeRoles) {
        if (!settings[role] || sameModes) continue;
        settings[role] = {};
        dropped.emplace_back(keyOf(role));
    }
    if (settings.activeModes > modeCount()) {
        settings.activeModes.reset();
        dropped.emplace_back("active_modes");
    }
    settings[Role::Matrix] = name("matrix", matrix);
    settings[Role::Modes] = name("modes", modes);
    settings.normalizeModes = false;
    if (const std::optional<double> delay = matrix->header.delay) settings.delay = std::max(*delay, 1.0);
    for (std::size_t i = 0; i < references.size(); ++i) {
        if (references[i]) settings[{Role::Reference, i}] = name(settings.keyName({Role::Reference, i}), references[i]);
    }
    return dropped;
}

} // namespace kiloloop
