#include "loop/attachment.h"
#include "core/error.h"
#include "core/text.h"
#include "realtime/camera_path.h"
#include "realtime/sensor_set_path.h"
#include "realtime/stream_output.h"

namespace kiloloop {

Attachment::Attachment(const std::shared_ptr<Pipeline>& first, const Wiring& wiring, LoopShared& loop)
    : m_reporter(loop.reporter), m_ports(first->ports),
      m_waits(WaitPlanner::Options::of(wiring.threading()), Clock::now()),
      m_mirror(first->controller ? std::make_unique<MirrorOutput>(*first, loop.metrics, *loop.loopSwitch) : nullptr),
      m_plain(first->controller || first->sum ? nullptr : std::make_unique<StreamOutput>(*first)) {
    try {
        OutputStage* output = m_mirror ? m_mirror.get() : m_plain.get();
        if (output == nullptr) {
            m_path = std::make_unique<Combiner>(*loop.combinerAccess, loop.metrics, *loop.loopSwitch, m_waits);
        } else if (!wiring.addsUpSensors()) {
            m_path = std::make_unique<CameraPath>(*first, *output, loop.metrics, *loop.loopSwitch, m_waits);
        } else {
            m_path = std::make_unique<SensorSetPath>(*first, *output, loop.metrics, *loop.loopSwitch, m_waits);
        }
        m_thread = std::make_unique<FrameThread>(first, *m_path, wiring.threading().frameThread(wiring.name));
    } catch (const Error&) {
        m_ports->release();
        throw;
    }
    followTuning();
}

void Attachment::followTuning() {
    const bool tunes = pipeline().controller && pipeline().controller->law().link();
    if (m_tuning && !(tunes && m_tuning->serves(pipeline()))) m_tuning.reset();
    if (tunes && !m_tuning) m_tuning.emplace(pipeline(), m_reporter);
}

Attachment::~Attachment() {
    m_thread.reset();
    m_ports->release();
}

std::optional<OpenReason> Attachment::trouble() const {
    if (const std::optional<OpenReason> halted = m_path->halted()) return halted;
    if (changedInput()) return fault().empty() ? OpenReason::InputChanged : OpenReason::DeviceFault;
    if (troubledOutput().stream().stale()) return OpenReason::OutputChanged;
    return {};
}

const StreamWriter& Attachment::troubledOutput() const {
    const StreamWriter* volts = m_ports->volts.get();
    const bool ofVolts = volts != nullptr && !m_ports->output->stream().stale() &&
                         (volts->stream().stale() || (m_path->halted() && volts->intruded()));
    return ofVolts ? *volts : *m_ports->output;
}

std::optional<std::size_t> Attachment::changedInput() const {
    for (std::size_t i = 0; i < m_ports->inputs.size(); ++i) {
        const SensorInput* input = m_ports->inputs[i].get();
        if (input != nullptr ? input->reader.disturbed() || input->stream().stale()
                             : m_ports->remote[i]->trouble().has_value())
            return i;
    }
    return {};
}

std::string Attachment::fault() const {
    for (const auto& remote : m_ports->remote) {
        if (const auto trouble = remote ? remote->trouble() : std::nullopt; trouble && !trouble->fault.empty())
            return fmt::format("on rank {}, {}", remote->link().rank(), trouble->fault);
    }
    return m_path->fault();
}

LiveFrames Attachment::liveFrames() {
    LiveFrames frames;
    std::vector<const LiveImage*> images;
    const auto add = [&](Role role, const LiveImage& image, const Shape& shape) {
        if (!image.followed()) return;
        frames.emplace_back(role, Image{shape, 0.0F});
        images.push_back(&image);
    };
    Setpoint* setpoint = pipeline().error ? &pipeline().error->setpoint() : nullptr;
    add(Role::Offset, pipeline().offset.image(), pipeline().output.shape);
    if (setpoint != nullptr) {
        add(Role::Setpoint, setpoint->modal(), {pipeline().controller->basis().modeCount()});
        add(Role::SetpointShape, setpoint->shape(), pipeline().output.shape);
    }
    if (frames.empty()) return frames;
    m_thread->betweenFrames([&] {
        pipeline().offset.refresh();
        if (setpoint != nullptr) setpoint->refresh();
        for (std::size_t i = 0; i < frames.size(); ++i)
            std::ranges::copy(images[i]->values(), frames[i].second.values.begin());
    });
    return frames;
}

void Attachment::swapPipeline(std::shared_ptr<Pipeline> next) {
    std::optional<Takeover> takeover;
    if (m_mirror && next->controller->basis().modes() != pipeline().controller->basis().modes())
        takeover = projectMirror(*next);
    m_thread->swapPipeline(std::move(next), [&](const Pipeline& last, Pipeline& successor) {
        if (m_mirror) m_mirror->carryOver(last, successor, takeover ? &*takeover : nullptr);
    });
    followTuning();
}

Takeover Attachment::projectMirror(Pipeline& next) {
    Takeover takeover{next.output.shape.elements()};
    m_thread->betweenFrames([&] { m_mirror->capture(next, takeover); });
    takeover.project(*next.controller);
    return takeover;
}

void Attachment::maintain() {
    m_waits.noteHostLoad(idleCores());
    m_reporter.update([this](LoopStatus& status) { status.waitMethod = m_waits.method(); });
    if (!m_mirror || !m_mirror->takeReturned()) return;
    const Takeover takeover = projectMirror(pipeline());
    m_thread->betweenFrames([&] {
        m_mirror->takeOver(pipeline(), takeover);
        pipeline().passOnTerms();
    });
}

void Attachment::average(std::span<Averager* const> averagers) {
    if (m_averaging && !averagers.empty()) throw SetupError{"The loop is already taking an image.", "Wait for that."};
    m_thread->betweenFrames([&] { m_path->average(averagers); });
    m_averaging = !averagers.empty();
}

MirrorOutput::CloseResult Attachment::close(const CloseRequest& request) {
    std::ignore = m_mirror->takeReturned(); // Closing takes over in any case.
    const Takeover takeover = projectMirror(pipeline());
    MirrorOutput::CloseResult result;
    m_thread->betweenFrames([&] {
        if (!m_path->halted()) result = m_mirror->close(pipeline(), request, takeover);
    });
    return result;
}

void Attachment::connect(std::shared_ptr<CombinerAccess> mirror) {
    m_thread->betweenFrames([&] { m_mirror->connect(mirror.get()); });
    m_combiner = std::move(mirror);
}

void Attachment::zero() {
    m_thread->betweenFrames([this] { m_mirror->zero(pipeline()); });
}

} // namespace kiloloop
