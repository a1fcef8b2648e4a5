#include "loop/rig.h"

#include "core/error.h"
#include "core/text.h"
#include "device/gpu_lock.h"
#include "loop/slopes_pass.h"

namespace kiloloop {
namespace {

/// Long enough to last from one frame to the next of any loop that cares.
constexpr Duration kTeamSpin = 20ms;

Problem withSource(const Calibration& calibration, const FrameSource& source) {
    Problem problem = calibration.problem;
    problem.source = source;
    return problem;
}

/// Gains, limits, stroke and offset are not among these, so changing them does not disturb a device.
bool samePass(const Problem& a, const Problem& b) {
    return a.matrix && a.matrix == b.matrix && a.modes == b.modes && a.pixels == b.pixels && a.alpha == b.alpha &&
           a.flux == b.flux && a.reportsLight == b.reportsLight;
}

} // namespace

Ports::Ports(const StreamFolder& folder, const Wiring& wiring)
    : input(folder, wiring.input, wiring.wait), format(InputFormat::of(input.stream(), wiring)),
      sharesOutput(wiring.kind == LoopKind::Control) {
    const Stream& stream = input.stream();
    stream.mapping()->touchAll();
    // A GPU goes on seeing the old pages of a file that is truncated and grown again; only a claim would show that.
    source = {format.type,
              {stream.mapping()->data(), stream.mapping()->size()},
              stream.layout().at.pixels,
              stream.layout().frameBytes,
              input.hasSemaphore() ? stream.mapping() : nullptr};
}

bool Ports::openOutput(const Calibration& calibration, const StreamStyle& style) {
    const StreamFolder& folder = input.stream().folder();
    const std::string& name = calibration.settings.wiring.output;
    const bool created = createStream(folder, name, {.frame = calibration.outputShape}, style);
    output = std::make_unique<StreamWriter>(folder, name);
    if (output->stream().inode() == input.stream().inode()) {
        throw SetupError{fmt::format("Streams \"{}\" and \"{}\" are one, so the loop would feed itself.", name,
                                     input.stream().name())};
    }
    requireFittingOutput(output->stream(), calibration);
    output->reserve();
    if (!sharesOutput) output->drive();
    return created;
}

void Ports::letGo() noexcept {
    input.giveBackSemaphore();
    output->unreserve();
}

void requireFittingOutput(const Stream& output, const Calibration& calibration) {
    output.requireUsable();
    const StreamLayout& layout = output.layout();
    if (!layout.frameShape().fits(calibration.outputShape)) {
        throw SetupError{fmt::format("Stream \"{}\" is {}, but the loop's output is {}.", output.name(),
                                     layout.frameShape().text(), calibration.outputShape.text()),
                         "kiloloop never replaces an output: remove that stream, or choose another."};
    }
    if (layout.type != PixelType::F32 && layout.type != PixelType::F64) {
        throw SetupError{fmt::format("Stream \"{}\" holds {}, which would round the loop's output.", output.name(),
                                     nameOf(layout.type)),
                         "Use a stream of f32 or f64."};
    }
}

Workers::Workers(const Calibration& first, const FrameSource& source, const std::atomic<bool>& abandoned)
    : m_abandoned(abandoned) {
    const Wiring& wiring = first.settings.wiring;
    if (wiring.kind != LoopKind::Slopes) {
        const Team::Options team{.size = wiring.threads,
                                 .spin = wiring.threads > 1 || wiring.wait == WaitMode::Spin ? kTeamSpin : 0us,
                                 .cores = wiring.cores,
                                 .priority = wiring.priority};
        m_devices = m_crew.emplace(wiring.wish, withSource(first, source), BackendOptions{team, &abandoned}).devices();
        return;
    }
    // The trip to a GPU takes longer than the centroids of any ordinary sensor, so it is never chosen unasked.
    m_devices = {wiring.wish.devices.empty() ? DeviceId{} : wiring.wish.devices[0]};
    m_executor = std::make_shared<parallel::Executor>(m_devices[0], wiring.threads);
    if (m_executor->gpu() != nullptr) m_announcement = announceLoop(m_executor->gpu()->info());
}

std::string_view Workers::backend() const {
    if (m_crew) return nameOf(m_crew->backend());
    return m_executor->gpu() != nullptr ? "cuda" : "cpu";
}

std::unique_ptr<Pass> Workers::prepare(const Calibration& calibration, const FrameSource& source) const {
    if (m_crew) return m_crew->prepare(withSource(calibration, source));
    const Lenslets& lenslets = calibration.settings.lenslets;
    const auto width = static_cast<parallel::Index>(calibration.pixelShape[0]);
    return makeSlopesPass({.source = source,
                           .pixels = calibration.problem.pixels,
                           .frameWidth = width,
                           .firstPixel = lenslets.origin[1] * width + lenslets.origin[0],
                           .gridWidth = static_cast<int>(lenslets.grid[0]),
                           .pitch = static_cast<int>(lenslets.pitch),
                           .threshold = static_cast<float>(lenslets.threshold),
                           .alpha = static_cast<float>(calibration.problem.alpha),
                           .valid = calibration.valid,
                           .reference = calibration.slopeReference},
                          m_executor, m_abandoned);
}

Rig::Rig(std::shared_ptr<const Calibration> chosen, std::shared_ptr<Ports> attached, const Workers& workers,
         const StreamStyle& style, const Rig* before)
    : calibration(std::move(chosen)), ports(std::move(attached)),
      live(ports->input.stream().folder(), *calibration, before != nullptr ? &before->live : nullptr),
      pass(before != nullptr && before->ports == ports && samePass(before->calibration->problem, calibration->problem)
               ? before->pass
               : workers.prepare(*calibration, ports->source)),
      telemetry(ports->input.stream().folder(), calibration->settings.wiring.name,
                {calibration->outputShape, calibration->modeTerms.size(), workers.devices().size(),
                 calibration->settings.wiring.telemetryFrames},
                style, before != nullptr ? &before->telemetry : nullptr),
      integrator(*calibration), command(calibration->outputShape.elements()) {}

} // namespace kiloloop
