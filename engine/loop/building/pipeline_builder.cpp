#include "loop/building/pipeline_builder.h"
#include "core/error.h"
#include "core/text.h"
#include "device/gpu_lock.h"
#include "loop/building/stream_checks.h"

#include <numeric>

namespace kiloloop {
namespace {

std::shared_ptr<ModeMonitor> monitorFor(const Basis& basis, const Pipeline* before) {
    const bool same = before != nullptr && before->controller->basis().modes() == basis.modes() &&
                      before->controller->basis().modeCount() == basis.modeCount();
    return same ? before->modeMonitor : makeModeMonitor(basis.modeCount());
}

std::vector<std::shared_ptr<FreezeWatch>> freezeWatchesFor(const Calibration& calibration, const Pipeline* before) {
    if (!calibration.controller) return {};
    const LoopSettings& settings = calibration.settings;
    if (!settings.wiring.addsUpSensors() && settings.every == 1 && !settings.isFollowed(Role::Setpoint) &&
        !settings.isFollowed(Role::SetpointShape))
        return {};
    const bool same = before != nullptr && !before->freezeWatches.empty() &&
                      &before->controller->basis() == calibration.controller->basis.get();
    if (same) return before->freezeWatches;
    std::vector<std::shared_ptr<FreezeWatch>> watches(calibration.sensors.size());
    std::ranges::generate(watches, [&] { return std::make_shared<FreezeWatch>(calibration.modeCount()); });
    return watches;
}

/// The stream beside which a loop passes on its sensor's light; empty for none.
std::string lightOutputOf(const Calibration& calibration) {
    const Wiring& wiring = calibration.settings.wiring;
    if (calibration.sensors.size() != 1 || wiring.addsUpSensors()) return {};
    if (!calibration.controller) return wiring.output;
    return calibration.sensors.front()->spots ? ringName(wiring.name, Ring::Slopes) : "";
}

Shape shapeOf(Ring ring, const Calibration& calibration, std::size_t devices) {
    if (ring == Ring::Timing) return {timing_record::kDevices + timing_record::kPerDevice * devices};
    if (ring == Ring::Out || ring == Ring::Offset) return calibration.output.shape;
    if (ring == Ring::Closed) return {1};
    if (ring == Ring::Filter) return {2 * calibration.controller->law.learnedTaps(), calibration.modeCount()};
    if (ring == Ring::Inputs) return {calibration.sensors.size()};
    if (ring != Ring::Slopes) return {calibration.modeCount()};
    std::vector<Shape> maps;
    for (const auto& sensor : calibration.sensors) {
        if (sensor->spots) maps.push_back(sensor->valueShape());
    }
    return maps.size() == 1 ? maps.front()
                            : Shape{std::transform_reduce(maps.begin(), maps.end(), std::size_t{}, std::plus{},
                                                          std::mem_fn(&Shape::elements))};
}

/// A channel that has been removed stays in use, with its last frame, until it is made anew.
std::vector<std::shared_ptr<Channel>> openChannels(const StreamFolder& folder, const Calibration& calibration,
                                                   const Pipeline* before) {
    std::vector<std::shared_ptr<Channel>> channels;
    const Wiring& wiring = calibration.settings.wiring;
    for (std::size_t i = 0; calibration.combiner && i < wiring.inputs.size(); ++i) {
        const bool same = before != nullptr && !before->channels[i]->remade();
        channels.push_back(same ? before->channels[i] : std::make_shared<Channel>(folder, wiring.inputs[i]));
        const Shape shape = channels.back()->stream().layout().frameShape();
        if (shape.fits(calibration.output.shape)) continue;
        throw SetupError{fmt::format("Channel \"{}\" is now {}, but the mirror is {}.", wiring.inputs[i], shape.text(),
                                     calibration.output.shape.text()),
                         "Make it anew with the mirror's shape."};
    }
    return channels;
}

/// Adds the stages that are quick to make to those parts that are not.
std::shared_ptr<Pipeline> assemble(const Calibration& calibration, const std::shared_ptr<const Ports>& ports,
                                   DevicePrograms programs, std::vector<std::shared_ptr<Channel>> channels,
                                   Telemetry telemetry, const StreamStyle& style, const Pipeline* before) {
    std::vector<Sensor> sensors;
    sensors.reserve(calibration.sensors.size());
    for (std::size_t i = 0; i < calibration.sensors.size(); ++i) {
        sensors.push_back(ports->remote[i]
                              ? Sensor{calibration.sensors[i]}
                              : Sensor{calibration.sensors[i], *ports->inputs[i], lightOutputOf(calibration), style,
                                       before != nullptr ? &before->sensors[i] : nullptr});
    }
    const ControllerCalibration* controller = calibration.controller.get();
    const StreamFolder& folder = ports->output->stream().folder();
    return std::make_shared<Pipeline>(Pipeline{
        .ports = ports,
        .sensors = std::move(sensors),
        .freezeWatches = freezeWatchesFor(calibration, before),
        .programs = std::move(programs),
        .error = controller != nullptr ? std::make_unique<ErrorSignal>(
                                             folder, *controller, before != nullptr ? before->error.get() : nullptr)
                                       : nullptr,
        .controller = controller != nullptr ? std::make_unique<Controller>(
                                                  *controller, before != nullptr ? before->controller.get() : nullptr)
                                            : nullptr,
        .modeMonitor = controller != nullptr ? monitorFor(*controller->basis, before) : nullptr,
        .channels = std::move(channels),
        .sum = calibration.combiner ? std::make_unique<ChannelSum>(calibration.combiner) : nullptr,
        .output = calibration.output,
        .offset = {folder, calibration.output, before != nullptr ? &before->offset : nullptr},
        .telemetry = std::move(telemetry)});
}

} // namespace

std::shared_ptr<Pipeline> PipelineBuilder::attach(const Calibration& calibration, std::span<const Stream> seen) {
    const auto ports = std::make_shared<Ports>();
    for (std::size_t i = 0; i < calibration.sensors.size(); ++i)
        openInput(*ports, calibration.settings.wiring, i, calibration.inputs[i].value_or(InputFormat{}));
    for (const Stream& stream : seen) {
        if (stream.stale()) throw NotReady{fmt::format("Stream \"{}\" is being made anew.", stream.name())};
    }
    openOutput(*ports, calibration);
    if (calibration.combiner) openMirrorStreams(*ports, calibration);

    return build(calibration, ports, m_kept.get());
}

void PipelineBuilder::openInput(Ports& ports, const Wiring& wiring, std::size_t sensor,
                                const InputFormat& format) const {
    const LoopContext& context = m_loop.context;
    const std::string& name = wiring.inputs[sensor];
    const unsigned rank = wiring.rankOf(sensor);
    ports.inputs.push_back(rank == 0 ? std::make_unique<SensorInput>(context.folder, name, wiring.bands, format.slicing)
                                     : nullptr);
    const rank_protocol::Attach attach{
        .loop = wiring.name, .input = name, .devices = wiring.deviceRequest, .threading = wiring.threading()};
    ports.remote.push_back(rank != 0 ? std::make_shared<RemoteInput>(context.ranks->at(rank), attach, format,
                                                                     context.folder, context.style, m_loop.abandoned)
                                     : nullptr);
}

void PipelineBuilder::tellOfRemoteDevices(const DevicePrograms& programs, bool fresh) const {
    std::vector<std::string> names;
    for (const RemotePart* part : programs.remoteParts) {
        if (part == nullptr) continue;
        const unsigned rank = part->input().link().rank();
        names.push_back(fmt::format("rank{}:{}", rank, fmt::join(namesOf(part->placement().devices), ",")));
        if (const std::string& why = part->placement().explanation; fresh && !why.empty() && !m_chosenWithoutMatrix)
            m_loop.reporter.say(Severity::Info,
                                fmt::format("Rank {}, for \"{}\": {}", rank, part->input().name(), why));
    }
    m_loop.reporter.update([&](LoopStatus& status) { status.remoteDevices = names; });
}

void PipelineBuilder::openOutput(Ports& ports, const Calibration& calibration) {
    const std::string& name = calibration.settings.wiring.output;
    // A stream of our own in its place would keep the owner out, and the loop could be closed on nothing.
    if (m_mirrorHasOwner && !m_loop.context.folder.has(name)) {
        throw NotReady{fmt::format("The mirror's stream \"{}\" has been removed.", name),
                       "Restart its owner, or stop and start the loop to create it."};
    }
    const bool created = !m_mirrorHasOwner && createStream(m_loop.context.folder, name,
                                                           {.frame = calibration.output.shape}, m_loop.context.style);
    ports.output = std::make_unique<StreamWriter>(m_loop.context.folder, name);
    const Stream& output = ports.output->stream();
    for (const auto& input : ports.inputs) {
        if (!input || output.inode() != input->stream().inode()) continue;
        throw SetupError{fmt::format("Streams \"{}\" and \"{}\" are one, so the loop would feed itself.", name,
                                     input->stream().name())};
    }
    requireFittingOutput(output, calibration.output.shape);
    ports.output->reserve();
    if (!calibration.controller) ports.output->drive(m_loop.otherWriters, WriterWatch::Purpose::Publishing);
    if (!calibration.output.isMirror) return;

    if (created) m_createdInode = output.inode();
    if (created && calibration.controller) {
        m_loop.reporter.say(Severity::Warning,
                            fmt::format("There was no stream \"{}\", so the loop has created it, and "
                                        "perhaps no mirror reads it. Check 'output'.",
                                        name));
    }
    m_mirrorHasOwner = output.inode() != m_createdInode;
}

void PipelineBuilder::openMirrorStreams(Ports& ports, const Calibration& calibration) const {
    const Wiring& wiring = calibration.settings.wiring;
    const LoopContext& context = m_loop.context;
    std::vector<std::string> created;
    std::ranges::copy_if(wiring.inputs, std::back_inserter(created), [&](const std::string& channel) {
        return createStream(context.folder, channel, {.frame = calibration.output.shape}, context.style);
    });
    if (!created.empty())
        m_loop.reporter.say(Severity::Info,
                            fmt::format("Created these channels, as zeros: {}.", fmt::join(created, ", ")));
    if (wiring.volts.empty()) return;
    createStream(context.folder, wiring.volts, {calibration.output.shape, wiring.voltsType}, context.style);
    ports.volts = std::make_unique<StreamWriter>(context.folder, wiring.volts);
    requireFittingVolts(ports.volts->stream(), calibration);
    ports.volts->reserve();
    ports.volts->drive();
}

void PipelineBuilder::chooseDevices(const Calibration& calibration, const Ports& ports) {
    m_devices = std::make_unique<LoopDevices>(calibration, ports, m_loop.abandoned);
    m_chosenWithoutMatrix = calibration.settings.awaitsMatrix();
    if (!m_devices->explanation().empty() && !m_chosenWithoutMatrix)
        m_loop.reporter.say(Severity::Info, m_devices->explanation());
    for (const DeviceId& device : m_devices->devices()) {
        const std::optional<int> otherProcess =
            device.gpu ? gpuUse(GpuContext::of(*device.gpu).info()).otherProcess : std::nullopt;
        if (!otherProcess) continue;
        m_loop.reporter.say(
            Severity::Warning,
            fmt::format(
                "Process {} also runs a loop on {}, so frames will be milliseconds late. Run both loops in one engine.",
                *otherProcess, device.name()));
    }
    m_loop.reporter.update([&](LoopStatus& status) {
        status.backend = m_devices->backend();
        status.devices = m_devices->devices();
    });
}

std::shared_ptr<Pipeline> PipelineBuilder::rebuild(const Calibration& calibration, const Pipeline& running) {
    return build(calibration, running.ports, &running);
}

std::shared_ptr<Pipeline> PipelineBuilder::build(const Calibration& calibration,
                                                 const std::shared_ptr<const Ports>& ports, const Pipeline* before) {
    // Devices that were chosen without a matrix were chosen for no work at all.
    if (!m_devices || (m_chosenWithoutMatrix && !calibration.settings.awaitsMatrix()))
        chooseDevices(calibration, *ports);
    DevicePrograms programs = m_devices->prepare(
        calibration, *ports, before != nullptr && before->ports == ports ? &before->programs : nullptr);
    tellOfRemoteDevices(programs, before == nullptr || before->programs.reconstructor != programs.reconstructor);
    const Wiring& wiring = calibration.settings.wiring;
    Telemetry::Shapes rings;
    for (const Ring ring : calibration.settings.rings())
        rings.emplace_back(ring, shapeOf(ring, calibration, m_devices->devices().size() + wiring.ranks.size()));
    Telemetry telemetry{m_loop.context.folder,  wiring.name,          rings,
                        wiring.telemetryFrames, m_loop.context.style, before != nullptr ? &before->telemetry : nullptr};
    return assemble(calibration, ports, std::move(programs), openChannels(m_loop.context.folder, calibration, before),
                    std::move(telemetry), m_loop.context.style, before);
}

void PipelineBuilder::release() {
    m_kept.reset();
    m_devices.reset();

    m_mirrorHasOwner = false;
    m_createdInode.reset();
}

std::shared_ptr<Pipeline> retune(const Pipeline& before, const Calibration& calibration, const StreamStyle& style) {
    return assemble(calibration, before.ports, before.programs, before.channels, before.telemetry, style, &before);
}

} // namespace kiloloop
