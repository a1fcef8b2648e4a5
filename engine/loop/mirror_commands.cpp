#include "loop/mirror_commands.h"
#include "core/text.h"
#include "loop/building/calibrate_output.h"
#include "loop/building/stream_checks.h"
#include "mirror/mirror.h"
#include "mvm/cpu/frame_kernels.h"
#include "stream/stream_images.h"

namespace kiloloop {
namespace {

[[noreturn]] void refuseClosing(Interlocks::Objection objection, const LoopSettings& settings,
                                const std::string& leader) {
    if (objection == Interlocks::Objection::LeaderOpen)
        throw Error{fmt::format("It follows loop \"{}\", which is open.", leader), "Close that first."};
    if (objection == Interlocks::Objection::Frozen) {
        throw UnsafeChange{fmt::format("The frames of stream {} have stopped changing, so the input is stale.",
                                       settings.wiring.describeInput(0)),
                           "Restart the camera, or close with --force."};
    }
    const std::string sensor =
        settings.sensorPrefix.empty() ? "The sensor" : "Sensor " + settings.wiring.describeInput(0);
    if (const std::optional<double> minFlux = settings.sensor().light.minFlux) {
        throw UnsafeChange{
            fmt::format("{} looks dark, or has less than the 'min_flux' of {:g}: low flux.", sensor, *minFlux),
            "Check the shutter and the star. --force overrides the look, but not 'min_flux'."};
    }
    throw UnsafeChange{sensor + " looks dark: low flux.", "Check the shutter and the star, or close with --force."};
}

/// An empty cell may hold 0 whatever the stroke.
void requireWithinStroke(const Stream& mirror, const Calibration& calibration) {
    const Image held = copyNewestFrame(mirror).image.decoded();
    for (std::size_t cell = 0; cell < held.values.size(); ++cell) {
        const float value = held.values[cell];
        const Bounds stroke = calibration.output.limits.stroke.at(cell);
        if (stroke.clip(value) == value && std::isfinite(value)) continue;
        if (value == 0 && calibration.controller->basis->movable()[cell] == 0) continue;
        throw SetupError{fmt::format("Stream \"{}\" holds {:g} in element {}, beyond the stroke of {:g} to {:g}.",
                                     mirror.name(), value, cell, stroke.low, stroke.high),
                         "Zero the mirror first, or correct 'stroke'."};
    }
}

void requireReadyToClose(const Calibration& calibration, bool awaitsHalfOfBasis) {
    try {
        requireClosable(calibration);
    } catch (const UnsafeChange& unsafe) {
        throw UnsafeChange{unsafe.what(), "Correct that, or close with --force."};
    }
    if (awaitsHalfOfBasis) {
        throw UnsafeChange{"Of 'matrix' and 'modes', one has just been replaced on its stream and the other has not.",
                           "Wait for the other, or close with --force."};
    }
}

} // namespace

LoopDirectory::Combining MirrorCommands::mirrorOf(const Attachment& attachment) const {
    return m_loop.context.directory->mirrorWithChannel(m_loop.context.folder,
                                                       attachment.ports().output->stream().name());
}

void MirrorCommands::joinNewMirror() {
    Attachment* attachment = m_machine.attachment();
    if (attachment == nullptr || !m_loop.loopSwitch->closed() || attachment->connected()) return;
    if (const auto access = mirrorOf(*attachment).access; access && access->running()) attachment->connect(access);
}

void MirrorCommands::takeMirror(Attachment& attachment) {
    if (m_loop.loopSwitch->closed()) return;
    m_loop.loopSwitch->endReturn();
    attachment.thread().awaitFrameEnd(); // A last step may be on its way.
    attachment.connect(mirrorOf(attachment).access);
    attachment.ports().output->driveIfStill(m_loop.otherWriters);
}

void MirrorCommands::close(Instant askedAt, bool forced, bool awaitsHalfOfBasis) {
    const LoopSwitch& loopSwitch = *m_loop.loopSwitch;
    if (loopSwitch.closed()) return;
    Attachment* attachment = m_machine.attachment();
    if (attachment == nullptr) {
        const LoopStatus status = m_loop.reporter.status();
        throw SetupError{fmt::format("The loop is {}, so it cannot be closed.", nameOf(status.state)), status.detail};
    }
    if (m_machine.settings().awaitsMatrix())
        throw SetupError{"The loop has no 'matrix' yet.", "Run 'kiloloop calibrate', or set one."};
    const LoopDirectory::Followed leader = m_loop.context.directory->leaderOf(m_loop.context.folder, loopSwitch);
    if (!leader.name.empty() && !leader.loopSwitch) {
        throw SetupError{fmt::format("It follows loop \"{}\", but the engine has no such control loop.", leader.name),
                         "Add that, or correct 'follows'."};
    }
    if (const LoopDirectory::Combining mirror = mirrorOf(*attachment); mirror.access && !mirror.access->running())
        throw Error{fmt::format("Its output is a channel of mirror \"{}\", which is not running.", mirror.name),
                    "Start that first."};
    m_loop.reporter.catchUp();
    takeMirror(*attachment);
    m_leader = leader.loopSwitch;
    try {
        closeOn(*attachment, {askedAt, forced, {m_leader.get(), leader.feedsInput}}, leader.name, awaitsHalfOfBasis);
    } catch (const Error&) {
        releaseIdleMirror();
        throw;
    }
    m_loop.reporter.catchUp();
    if (loopSwitch.closed()) return;
    releaseIdleMirror();
    const std::string_view why = whyOpen(loopSwitch.reason());
    throw Error{
        fmt::format("The loop did not stay closed: {}.", why.empty() ? "it was opened or stopped meanwhile" : why)};
}

void MirrorCommands::closeOn(Attachment& attachment, const CloseRequest& request, const std::string& leader,
                             bool awaitsHalfOfBasis) {
    const std::shared_ptr<const Calibration> calibration = m_machine.calibration();
    requireWithinStroke(attachment.ports().output->stream(), *calibration);
    if (!request.forced) requireReadyToClose(*calibration, awaitsHalfOfBasis);
    const MirrorOutput::CloseResult result = attachment.close(request);
    if (result.objection != Interlocks::Objection::None)
        refuseClosing(result.objection, calibration->settings.ofSensor(result.sensor), leader);
    if (!result.closed) return;
    if (const std::string doubt = doubtOnClosing(*calibration); !doubt.empty())
        m_loop.reporter.say(Severity::Warning, doubt);
    if (result.kept > calibration->output.limits.stroke.range() / 100) {
        m_loop.reporter.say(Severity::Warning, fmt::format("The mirror differs from the offset by up to {:.3g} in a "
                                                           "way that the modes cannot make. That stays until 'zero'.",
                                                           result.kept));
    }
}

void MirrorCommands::finishOpening() {
    if (const Attachment* attachment = m_machine.attachment()) attachment->thread().awaitFrameEnd();
    releaseIdleMirror();
    m_loop.reporter.catchUp();
}

bool MirrorCommands::zero() {
    Attachment* attachment = m_machine.attachment();
    if (attachment == nullptr) return false;
    takeMirror(*attachment);
    attachment->zero();
    releaseIdleMirror();
    return true;
}

void MirrorCommands::releaseIdleMirror() {
    const Attachment* attachment = m_machine.attachment();
    if (attachment != nullptr && attachment->pipeline().controller && !m_loop.loopSwitch->driving())
        attachment->ports().output->release();
}

void zeroUnattached(const StreamFolder& folder, const LoopSnapshot& loop, const LiveOffset* lastOffset) {
    Mirror mirror{folder, loop.settings.wiring.output};
    if (loop.calibration) requireFittingOutput(mirror.stream(), loop.calibration->output.shape);
    const OutputCalibration output = calibrateOutput(loop.settings, mirror.stream().layout().frameShape());
    LiveOffset offset{folder, output, lastOffset};
    if (lastOffset != nullptr) offset.follow(*lastOffset);
    offset.refresh();
    std::vector<float> command(output.shape.elements());
    gate(command.data(), offset.values(), output.limits.stroke.overall(), command);
    output.limits.stroke.clipCells(command);
    mirror.write(std::vector<double>(command.begin(), command.end()), "The offset");
}

} // namespace kiloloop
