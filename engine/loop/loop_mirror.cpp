#include "loop/loop.h"

#include "core/error.h"
#include "core/text.h"
#include "mirror/mirror.h"
#include "mvm/cpu/frame_kernels.h"
#include "parallel/mat_vec.h"
#include "stream/stream_images.h"

#include <algorithm>

// A control loop holds the right to drive its mirror only while it is closed, so that `measure` can work while it is
// open.
namespace kiloloop {
namespace {

/// The most that an actuator moves when the loop takes over that shape, which its modes and limits may not allow.
double largestStep(const Calibration& calibration, const float* offset, std::span<const float> held) {
    Integrator integrator{calibration.basis, calibration.modeTerms, 0};
    integrator.project(held, offset, calibration.stroke);
    const std::span<const float> coefficients = integrator.coefficients();
    std::vector<float> shape(coefficients.begin(), coefficients.end());
    shape.resize(held.size());
    if (const Image* modes = calibration.settings.image(Role::Modes)) {
        using parallel::Index;
        parallel::Executor cpu;
        parallel::matVec<float>(
            cpu, parallel::upTo(held.size()), parallel::upTo(coefficients.size()),
            [&](Index actuator, Index mode) {
                return modes->values[mode * held.size() + actuator] * coefficients[mode];
            },
            parallel::Sum{}, [&](Index actuator, float sum) { shape[actuator] = sum; });
    }
    gate(shape.data(), offset, calibration.stroke, shape);
    double step = 0;
    for (std::size_t i = 0; i < held.size(); ++i) step = std::max<double>(step, std::abs(shape[i] - held[i]));
    return step;
}

} // namespace

void Loop::requireControl() const {
    if (!drivesMirror()) {
        throw SetupError{fmt::format("Only a control loop drives a mirror, and this is of kind {}.", nameOf(m_kind))};
    }
}

void Loop::warnOfStep(std::string_view action, const Calibration& calibration, const float* offset,
                      std::span<const float> held) {
    const double step = largestStep(calibration, offset, held);
    if (step <= (double{calibration.stroke.high} - calibration.stroke.low) / 100) return;
    m_reporter.say(Severity::Warning,
                   fmt::format("{} moves the mirror by up to {:.3g}, since the loop cannot make the shape that it "
                               "holds. Give a flat or a bias as 'offset'.",
                               action, step));
}

void Loop::close(Instant askedAt) {
    requireControl();

    const std::scoped_lock driving{m_driving};
    if (m_switch.closed()) return;
    const std::shared_ptr<Ports> ports = runningPorts();
    if (!ports)
        throw SetupError{fmt::format("The loop is {}, so it cannot be closed.", nameOf(status().state)),
                         status().detail};
    m_reporter.catchUp();
    ports->writer().drive();
    const Image held = copyNewestFrame(ports->writer().stream()).image.decoded();
    if (!std::ranges::all_of(held.values, [](float value) { return std::isfinite(value); })) {
        throw SetupError{fmt::format("Stream \"{}\" holds NaN or an infinity.", ports->writer().stream().name()),
                         "Zero the mirror first."};
    }
    const std::scoped_lock lock{m_pathMutex};
    if (m_path && m_ports == ports) {
        warnOfStep("Closing", *m_path->rig()->calibration, m_path->offset().data(), held.values);
        m_path->close(askedAt);
    }
    m_reporter.catchUp();
    if (m_switch.closed()) return;
    ports->writer().release();
    const std::string_view why = whyOpen(m_switch.reason());
    throw Error{
        fmt::format("The loop did not stay closed: {}.", why.empty() ? "it was opened or stopped meanwhile" : why)};
}

void Loop::open() {
    requireControl();
    m_switch.requestOpen(OpenReason::Asked);
    {
        const std::scoped_lock lock{m_pathMutex};

        if (m_path) m_path->awaitFrameEnd();
    }
    releaseIdleMirror();
    m_reporter.catchUp();
}

void Loop::zero() {
    requireControl();
    const std::scoped_lock driving{m_driving};
    if (const std::shared_ptr<Ports> ports = runningPorts()) {
        if (!m_switch.closed()) ports->writer().drive();
        const std::scoped_lock lock{m_pathMutex};
        if (!m_path || m_ports != ports) throw Error{"The loop's streams changed meanwhile.", "Try again."};
        m_path->zero();
        if (!m_switch.closed()) ports->writer().release();
    } else {
        zeroUnattached();
    }
    m_reporter.say(Severity::Info, "Zeroed the mirror.");
}

// It needs only the mirror and the offset, since whatever else is missing may be why the mirror must be zeroed.
void Loop::zeroUnattached() {
    const LoopSettings now = settings();
    Mirror mirror{m_context.folder, now.wiring.output};
    const Shape shape = mirror.stream().layout().frameShape();
    if (const std::shared_ptr<const Calibration> known = calibration()) requireFittingOutput(mirror.stream(), *known);
    const std::scoped_lock lock{m_pathMutex};
    LiveOffset offset{m_context.folder, now, shape, m_lastOffset ? &*m_lastOffset : nullptr};
    if (m_lastOffset) offset.follow(*m_lastOffset);
    offset.refresh();
    std::vector<float> command(shape.elements());
    gate(command.data(), offset.values(), now.stroke.value_or(Bounds{}), command);
    mirror.write(std::vector<double>(command.begin(), command.end()), "The offset");
}

void Loop::releaseIdleMirror() {
    const std::unique_lock driving{m_driving, std::try_to_lock};
    const std::unique_lock lock{m_pathMutex, std::try_to_lock};
    if (driving && lock && m_ports && m_ports->sharesOutput && !m_switch.closed()) m_ports->writer().release();
}

} // namespace kiloloop
