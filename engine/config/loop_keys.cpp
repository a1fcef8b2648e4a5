#include "config/loop_keys.h"

#include "config/key_codecs.h"
#include "core/error.h"
#include "core/text.h"

namespace kiloloop {
namespace {

constexpr bool kOfSensor = true;

constexpr auto always = [](Stages /*stages*/) { return true; };
constexpr auto withCentroids = [](Stages stages) { return stages.mayFindCentroids(); };
constexpr auto withMatrix = [](Stages stages) { return stages.multiplies(); };
constexpr auto withCoefficients = [](Stages stages) { return stages.multiplies() && !stages.expands(); };
constexpr auto withSensor = [](Stages stages) { return !stages.sumsChannels(); };
constexpr auto withChannels = [](Stages stages) { return stages.sumsChannels(); };
constexpr auto withMirror = [](Stages stages) { return stages.controller || stages.sumsChannels(); };
constexpr auto withController = [](Stages stages) { return stages.controller; };

} // namespace

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FIELD(member) [](auto& s) -> auto& { return s.member; }

const std::vector<LoopKey>& allLoopKeys() {
    using namespace codec;
    using enum LoopKey::When;
    using Group = LoopKey::Group;
    static const std::vector<LoopKey> keys{
        {"name", Group::Wiring, always, Never, name(),
         "The loop's name, which its telemetry rings bear too; by default the output's"},
        {"kind", Group::Wiring, always, Never, kind(),
         "extract: image to coefficients; expand: coefficients to map; control: image to mirror; slopes: spots to "
         "centroids; mirror: channels to their sum"},
        {"input", Group::Wiring, withSensor, WhileStopped, stream(FIELD(wiring.inputs[0])), "The stream to read",
         kOfSensor},
        {"rank", Group::Wiring, withCoefficients, WhileStopped, rank(),
         "Under mpirun, the process that reads this sensor and multiplies its columns", kOfSensor},
        {"channels", Group::Wiring, withChannels, WhileStopped, channels(),
         "The streams to add up, which are created if they are missing"},
        {"output", Group::Wiring, always, WhileStopped, stream(FIELD(wiring.output)),
         "The stream to write, which is created if it is missing"},
        {"shape", Group::Wiring, withChannels, WhileStopped, shape(),
         "The mirror's [width, height]; needed only if none of its streams exists yet"},
        {"actuators", Group::Output, withChannels, AfterLoading, image(Role::Actuators),
         "Cells that are 0 here are empty, and stay 0"},
        {"matrix", Group::Reconstructor, withMatrix, AfterLoading, image(Role::Matrix),
         "A stack of images, one for each coefficient"},
        {"modes", Group::Reconstructor, withController, AfterLoading, image(Role::Modes),
         "A stack of mirror shapes, one for each coefficient"},
        {"gain", Group::Controller, withController, AtOnce, number(FIELD(gain), -kMaxFactor, kMaxFactor),
         "The share of each residual that is corrected in one frame"},
        {"leak", Group::Controller, withController, AtOnce, leak(),
         "The share of each coefficient that is forgotten in one step: a number, or an image"},
        {"tuning", Group::Controller, withController, AfterLoading, choice(FIELD(tuning), kTuningNames),
         "off; gains learns each mode's gain; predict learns a predictor for each"},
        {"numerator", Group::Controller, withController, AfterLoading, taps(Role::Numerator, &LoopSettings::numerator),
         "c = -lfilter(numerator, denominator, m): a list, or an image with a list for each mode"},
        {"denominator", Group::Controller, withController, AfterLoading,
         taps(Role::Denominator, &LoopSettings::denominator), "Likewise; by default [1, leak - 1]"},
        {"every", Group::Controller, withController, AtOnce, whole(FIELD(every), 1, 1'000'000),
         "The frames that are averaged for each step"},
        {"setpoint", Group::Controller, withController, AfterLoading, image(Role::Setpoint),
         "For each mode, the residual that the loop aims for"},
        {"setpoint_shape", Group::Controller, withController, AfterLoading, image(Role::SetpointShape),
         "A shape of the mirror, whose projection on the modes is added to the setpoint"},
        {"active_modes", Group::Controller, withController, AtOnce,
         optionalWhole(FIELD(activeModes), "all", 0, Matrix::kMaxSide), "Only this many modes are driven"},
        {"modal_gains", Group::Controller, withController, AtOnce, image(Role::ModalGains),
         "A factor on the gain for each mode"},
        {"limit", Group::Output, withController, AtOnce, boundsOrImage(Role::Limit, &LoopSettings::limit),
         "On each coefficient: a number for ± that, [low, high], or an image"},
        {"stroke", Group::Output, always, AtOnce, boundsOrImage(Role::Stroke, &LoopSettings::stroke),
         "On each output, in its own units: a number for ± that, [low, high], or an image"},
        {"max_step", Group::Output, withMirror, AtOnce, maxStep(),
         "The most that an actuator moves in one step; auto is a tenth of the stroke's range for a control loop, and "
         "none for a mirror"},
        {"max_difference", Group::Output, withChannels, AtOnce,
         optionalNumber(FIELD(maxDifference), "none", 1 / kMaxFactor, kMaxFactor),
         "The most by which neighbours in x and y differ"},
        {"remove_piston", Group::Output, withChannels, AtOnce, boolean(FIELD(removePiston)),
         "true subtracts the mean of the sum"},
        {"volts", Group::Output, withChannels, WhileStopped, volts(),
         "A second output: volts_offset + volts_scale f(output)"},
        {"volts_law", Group::Output, withChannels, WhileStopped,
         choice(FIELD(wiring.voltsLaw.curve), VoltsLaw::kCurveNames), "The function f: linear or sqrt"},
        {"volts_scale", Group::Output, withChannels, WhileStopped,
         number(FIELD(wiring.voltsLaw.scale), -kMaxFactor, kMaxFactor), "The factor on f(output)"},
        {"volts_offset", Group::Output, withChannels, WhileStopped,
         number(FIELD(wiring.voltsLaw.offset), -kMaxFactor, kMaxFactor), "Added to the volts"},
        {"volts_type", Group::Output, withChannels, WhileStopped, voltsType(),
         "The pixel type of the volts, such as f32 or u16"},
        {"max_gain", Group::Controller, withController, AtOnce, optionalNumber(FIELD(maxGain), "auto", 0, kMaxFactor),
         "While closed, no gain is raised past this; auto is the stability limit for the delay, or else 1"},
        {"delay", Group::Controller, withController, AfterLoading, optionalNumber(FIELD(delay), "auto", 1, kMaxDelay),
         "Frames from a measurement to the one that shows its command; auto is what the matrix's header says"},
        {"grid", Group::Sensor, withCentroids, AfterLoading, grid(),
         "Subapertures, as [x, y]; with it, the loop finds centroids", kOfSensor},
        {"pitch", Group::Sensor, withCentroids, AfterLoading, pitch(),
         "Pixels across a subaperture, which may be fractional", kOfSensor},
        {"origin", Group::Sensor, withCentroids, AfterLoading, origin(),
         "The grid's first pixel, as [x, y], which may be fractional", kOfSensor},
        {"threshold", Group::Sensor, withCentroids, AfterLoading,
         number(FIELD(sensor().lenslets.threshold), -kMaxFactor, kMaxFactor),
         "Counts that are taken off each pixel before the centroid", kOfSensor},
        {"slope_layout", Group::Sensor, withCentroids, AfterLoading,
         choice(FIELD(sensor().lenslets.layout), kSlopeLayoutNames),
         "stacked puts the x slopes above the y slopes; side-by-side puts them to the left", kOfSensor},
        {"valid", Group::Sensor, withCentroids, AfterLoading, image(Role::Valid), "Subapertures that are 0 here give 0",
         kOfSensor},
        {"dark", Group::Sensor, withSensor, AfterLoading, image(Role::Dark),
         "Counts that are subtracted from each frame", kOfSensor},
        {"reference", Group::Sensor, withSensor, AfterLoading, image(Role::Reference), "The frame that gives zero",
         kOfSensor},
        {"offset", Group::Output, always, AtOnce, offset(), "Added to the output, in its units: a number or an image"},
        {"mask", Group::Sensor, withSensor, AfterLoading, image(Role::Mask), "Pixels that are 0 here are left out",
         kOfSensor},
        {"pixel_gain", Group::Sensor, withSensor, AfterLoading, image(Role::PixelGain), "A factor for each pixel",
         kOfSensor},
        {"alpha", Group::Sensor, withSensor, AfterLoading, number(FIELD(sensor().alpha), -kMaxFactor, kMaxFactor),
         "The factor on the frame", kOfSensor},
        {"beta", Group::Sensor, withSensor, AfterLoading, number(FIELD(sensor().beta), -kMaxFactor, kMaxFactor),
         "The factor on the reference", kOfSensor},
        {"normalize", Group::Sensor, withMatrix, AfterLoading, normalize(),
         "true divides by the frame's flux; stream:NAME by that stream's first value", kOfSensor},
        {"normalize_modes", Group::Reconstructor, withCoefficients, AfterLoading, boolean(FIELD(normalizeModes)),
         "true divides each coefficient by its image's sum of squares"},
        {"precision", Group::Reconstructor, withMatrix, AfterLoading, choice(FIELD(precision), kPrecisionNames),
         "f32, or f16 for half the memory traffic at a relative error near 2e-4"},
        {"stale_seconds", Group::Guards, withController, AtOnce, number(FIELD(interlocks.staleSeconds), 1e-3, 1e6),
         "The loop opens after this many seconds without a frame"},
        {"low_flux", Group::Guards, withController, AtOnce, number(FIELD(sensor().light.lowFlux), 0, 1),
         "The loop opens under this share of the flux at closing", kOfSensor},
        {"min_flux", Group::Guards, withController, AtOnce,
         optionalNumber(FIELD(sensor().light.minFlux), "none", 0, kMaxFactor),
         "The loop opens, and does not close, under this many calibrated counts a frame", kOfSensor},
        {"saturated_fraction", Group::Guards, withController, AtOnce, number(FIELD(interlocks.saturatedFraction), 0, 2),
         "The loop opens with this mean share of actuators at their stroke, or of modes at their limit, over 100 "
         "frames"},
        {"follows", Group::Guards, withController, AtOnce, follows(),
         "The loop opens when that one does; auto is the control loop that its input comes from"},
        {"devices", Group::Wiring, withSensor, WhileStopped, devices(),
         "cpu, gpu0 or a list of those; auto times the candidates"},
        {"backend", Group::Wiring, withSensor, WhileStopped, backend(),
         "resident or cublas, for GPUs; auto times both"},
        {"wait", Group::Wiring, always, WhileStopped, choice(FIELD(wiring.wait), kWaitModeNames),
         "auto spins while frames flow and a core is spare; semaphore always sleeps, and spin never does"},
        {"cores", Group::Wiring, always, WhileStopped, cores(), "The cores that the loop's threads may run on"},
        {"priority", Group::Wiring, always, WhileStopped, priority(),
         "The SCHED_FIFO priority of the loop's threads, from 1 to 99"},
        {"threads", Group::Wiring, withSensor, WhileStopped, whole(FIELD(wiring.threads), 1, 256),
         "Threads that share the work on the CPU"},
        {"bands", Group::Wiring, withMatrix, WhileStopped, whole(FIELD(wiring.bands), 1, kMaxBands),
         "Above 1, the input is a ring whose slices are the parts of one frame"},
        {"telemetry_frames", Group::Wiring, always, WhileStopped,
         optionalWhole(FIELD(wiring.telemetryFrames), "auto", 1, 1 << 24),
         "The depth of the telemetry rings; auto is 4096, or fewer for a very large output"},
    };
    return keys;
}

const LoopKey& loopKeyNamed(std::string_view name) {
    name.remove_prefix(name.rfind('.') + 1);
    std::vector<std::string_view> names;
    for (const LoopKey& key : allLoopKeys()) names.push_back(key.name);
    requireKnownKey(name, names);
    return *std::ranges::find(allLoopKeys(), name, &LoopKey::name);
}

void setLoopKey(LoopSettings& settings, const std::string& name, const Json& value, const Path& base) {
    const LoopKey& key = loopKeyNamed(name);
    const std::vector<std::string>& inputs = settings.wiring.inputs;
    if (const std::size_t dot = name.rfind('.'); dot != std::string::npos) {
        const auto sensor = std::ranges::find(inputs, name.substr(0, dot));
        if (settings.sensors.empty())
            throw SetupError{"A mirror has no sensors, so its keys have no INPUT before them."};
        if (sensor == inputs.end())
            throw SetupError{
                fmt::format("The loop has no sensor \"{}\".", printable(leadingBytes(name.substr(0, dot), 80))),
                fmt::format("It has {}.", fmt::join(inputs, ", "))};
        return setSensorKey(settings, sensor - inputs.begin(), name.substr(dot + 1), value, base);
    }
    if (!key.appliesTo(settings.wiring.stages())) {
        // To spell out a default is harmless, whatever the kind.
        if (value == key.defaultValue()) return;
        throw SetupError{fmt::format("'{}' means nothing to a loop of kind {}.", name, nameOf(settings.wiring.kind)),
                         "Remove it, or change 'kind'."};
    }
    if (!key.ofSensor || inputs.size() == 1) return key.codec.read(settings, {name, value, base});
    if (name == "input")
        throw SetupError{"The loop has several inputs.", fmt::format("Name one, as in '{}.input'.", inputs[0])};
    for (std::size_t sensor = 0; sensor < inputs.size(); ++sensor) setSensorKey(settings, sensor, name, value, base);
}

void setSensorKey(LoopSettings& settings, std::size_t sensor, const std::string& name, const Json& value,
                  const Path& base) {
    if (!loopKeyNamed(name).ofSensor)
        throw SetupError{fmt::format("'{}' is the loop's, and not a sensor's.", name), "Give it for the whole loop."};
    LoopSettings one = settings.ofSensor(sensor);
    setLoopKey(one, name, value, base);
    settings.sensors[sensor] = one.sensor();
    settings.wiring.inputs[sensor] = one.wiring.inputs[0];
    settings.wiring.setRank(sensor, one.wiring.rankOf(0));
}

void makeSensors(LoopSettings& settings, std::size_t count) {
    if (!withCoefficients(settings.wiring.stages()))
        throw SetupError{fmt::format("A loop of kind {} has no [[loop.sensor]] tables.", nameOf(settings.wiring.kind))};
    if (!settings.wiring.inputs[0].empty())
        throw SetupError{"The loop has both 'input' and [[loop.sensor]] tables.",
                         "Give each input in a table of its own."};
    if (count == 0 || count > kMaxSensors) throw SetupError{fmt::format("A loop has 1 to {} sensors.", kMaxSensors)};
    settings.sensors.resize(count, SensorSettings{settings.sensor()});
    settings.wiring.inputs.resize(count);
    for (std::size_t sensor = 1; sensor < count; ++sensor) settings.wiring.setRank(sensor, settings.wiring.rankOf(0));
}

std::vector<std::pair<std::string, Json>> loopKeys(const LoopSettings& settings) {
    std::vector<std::pair<std::string, Json>> values;
    const bool several = settings.sensors.size() > 1;
    for (const LoopKey& key : allLoopKeys()) {
        if (key.appliesTo(settings.wiring.stages()) && !(several && key.ofSensor))
            values.emplace_back(key.name, key.codec.write(settings));
    }
    for (std::size_t sensor = 0; sensor < settings.sensors.size() && several; ++sensor) {
        const LoopSettings one = settings.ofSensor(sensor);
        for (const LoopKey& key : allLoopKeys()) {
            if (key.appliesTo(settings.wiring.stages()) && key.ofSensor)
                values.emplace_back(one.sensorKey(0, key.name), key.codec.write(one));
        }
    }
    return values;
}

} // namespace kiloloop
